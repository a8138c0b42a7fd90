import { createHash } from "node:crypto";
import { type SkillContext, SkillError } from "skill-dispatcher";
import type { CreateGoalArgs, ExitPlanModeArgs, UpdateGoalArgs } from "./types.generated.ts";

/** Matches the whole answer, so that "yes, but not step 2" does not count as acceptance. */
const ACCEPTS = /^(accept|approve|yes|y|ok|同意|接受|批准|好|好的|可以)[.!。！]?$/i;
const MAX_PLANS = 1000;

interface Goal {
  objective: string;
  status: NonNullable<UpdateGoalArgs["status"]>;
  notes?: string;
}

/** The calls that have submitted a plan, and a digest of the latest plan. */
interface Submissions {
  callIds: string[];
  latest?: string;
}

/** It is replayed under the same call id, and must then see whether a later plan has come. */
export async function exit_plan_mode({ plan }: ExitPlanModeArgs, ctx: SkillContext) {
  const digest = createHash("sha256").update(plan).digest("hex");
  const { callIds, latest } = (await ctx.threads.getState<Submissions>("plans")) ?? { callIds: [] as string[] };
  if (!callIds.includes(ctx.callId)) {
    if ((await ctx.threads.getState("plan")) !== true) throw new SkillError("This conversation is not in plan mode.");
    await ctx.threads.setState("plans", { callIds: [...callIds.slice(-MAX_PLANS), ctx.callId], latest: digest });
  }
  const answer = await ctx.ask(plan, ["accept"]);
  if (!ACCEPTS.test(answer.trim()))
    return { accepted: false, feedback: answer, next: "Revise the plan, and submit it again." };
  if (latest !== digest)
    return { accepted: false, next: "A later plan has replaced this one. Only the latest can be accepted." };
  await ctx.threads.setState("plan", null);
  return { accepted: true, next: "Carry out the plan." };
}

const isOpen = ({ status }: Goal) => status === "active" || status === "blocked";

async function saveGoal(goal: Goal, ctx: SkillContext) {
  const reminder = `The goal that you set for this conversation: ${JSON.stringify(goal)}`;
  await ctx.threads.setState("goal", goal, { reminder: isOpen(goal) ? reminder : undefined });
  return { goal };
}

export const get_goal = async (_: unknown, ctx: SkillContext) => ({ goal: await ctx.threads.getState<Goal>("goal") });

export async function create_goal({ objective }: CreateGoalArgs, ctx: SkillContext) {
  const { goal } = await get_goal({}, ctx);
  if (goal && isOpen(goal)) throw new SkillError("There is a goal already. Change or close it with update_goal.");
  return saveGoal({ objective, status: "active" }, ctx);
}

export async function update_goal(changes: UpdateGoalArgs, ctx: SkillContext) {
  const { goal } = await get_goal({}, ctx);
  if (!goal) throw new SkillError("There is no goal yet. Set one with create_goal.");
  return saveGoal({ ...goal, ...changes }, ctx);
}
