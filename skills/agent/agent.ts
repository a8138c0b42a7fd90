import { type SkillContext, SkillError } from "skill-dispatcher";
import type { AskUserQuestionArgs, SubagentArgs, TodoWriteArgs } from "./types.generated.ts";

export async function subagent({ run_in_background, ...request }: SubagentArgs, ctx: SkillContext) {
  if (run_in_background) return { job_id: (await ctx.jobs.start(request)).id };
  const { text, stopReason, job } = await ctx.agent.run(request);
  return { stop_reason: stopReason, waiting_job_id: job?.id, question: job?.question, text };
}

/** A thread keeps every result, so its task list is the latest of these, and goes when the thread does. */
export function todo_write({ todos }: TodoWriteArgs) {
  if (todos.filter(({ status }) => status === "in_progress").length > 1)
    throw new SkillError("Only one task can be in_progress at a time.");
  return { remaining: todos.filter(({ status }) => status !== "completed").length, todos };
}

export const ask_user_question = async ({ question, options }: AskUserQuestionArgs, ctx: SkillContext) => ({
  answer: await ctx.ask(question, options),
});
