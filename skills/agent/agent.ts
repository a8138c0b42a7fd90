import { type SkillContext, SkillError } from "skill-dispatcher";
import type { AskUserQuestionArgs, SubagentArgs, TodoWriteArgs } from "./types.generated.ts";

export async function runToAnswer(request: Parameters<SkillContext["agent"]["run"]>[0], ctx: SkillContext) {
  const { text, stopReason, job } = await ctx.agent.run("id" in request ? { ...request, resumable: true } : request);
  const agent_id = "id" in request ? request.id : undefined;
  return { agent_id, stop_reason: stopReason, waiting_job_id: job?.id, question: job?.question, text };
}

/** A subagent has the id of the call or the job that first runs it. */
export async function delegate({ run_in_background, ...request }: SubagentArgs, ctx: SkillContext, fork = false) {
  const id = run_in_background ? (await ctx.jobs.start(request)).id : ctx.callId;
  try {
    await ctx.agent.open({ id, prompt: request.prompt, skills: request.skills, fork });
  } catch (error) {
    // With no database it can still answer, though it cannot be continued.
    if ((error as { code?: string }).code !== "STORE_UNAVAILABLE" || run_in_background || fork) throw error;
    return runToAnswer(request, ctx);
  }
  return run_in_background ? { job_id: id, agent_id: id } : runToAnswer({ id }, ctx);
}

export const subagent = (args: SubagentArgs, ctx: SkillContext) => delegate(args, ctx);

/**
 * Stores nothing: the thread keeps every result, so its task list is the latest one, and is deleted with the thread.
 */
export function todo_write({ todos }: TodoWriteArgs) {
  if (todos.filter(({ status }) => status === "in_progress").length > 1)
    throw new SkillError("Only one task can be in_progress at a time.");
  return { remaining: todos.filter(({ status }) => status !== "completed").length, todos };
}

export const ask_user_question = async ({ question, options }: AskUserQuestionArgs, ctx: SkillContext) => ({
  answer: await ctx.ask(question, options),
});
