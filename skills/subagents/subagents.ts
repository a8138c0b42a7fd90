import type { SkillContext } from "skill-dispatcher";
import { delegate, runToAnswer } from "../agent/agent.ts";
import { clip, pageOf } from "../parts.ts";
import type { InterruptAgentArgs, ListAgentsArgs, SendMessageArgs, SubagentForkArgs } from "./types.generated.ts";

type Subagent = Awaited<ReturnType<SkillContext["agent"]["interrupt"]>>;

export const report = ({ id, title, state, text, job }: Subagent) => ({
  agent_id: id,
  task: title,
  state,
  waiting_job_id: job?.id,
  answer: text ? clip(text, 300) : undefined,
});

export async function list_agents({ offset }: ListAgentsArgs, ctx: SkillContext) {
  const { items, next_offset } = pageOf((await ctx.agent.list()).map(report), offset);
  return { agents: items, next_offset };
}

/** The job takes over if the run that is under way has ended before it could read the message. */
export async function send_message({ agent_id, message, wait }: SendMessageArgs, ctx: SkillContext) {
  if (message === undefined) return runToAnswer({ id: agent_id }, ctx);
  await ctx.agent.send(agent_id, message);
  if (wait) return runToAnswer({ id: agent_id }, ctx);
  return { agent_id, job_id: (await ctx.jobs.start({ agent_id })).id };
}

export const interrupt_agent = async ({ agent_id }: InterruptAgentArgs, ctx: SkillContext) =>
  report(await ctx.agent.interrupt(agent_id));

export const subagent_fork = (args: SubagentForkArgs, ctx: SkillContext) => delegate(args, ctx, true);
