import { type SkillContext, SkillError } from "skill-dispatcher";
import { clip, pageOf, partOf } from "../parts.ts";
import { report } from "../subagents/subagents.ts";
import type { ThreadReadArgs, ThreadSearchArgs, ThreadTraceArgs } from "./types.generated.ts";

type Message = Awaited<ReturnType<SkillContext["threads"]["get"]>>["messages"][number];

const SHOWN_RESULT_LENGTH = 2000;
/** Their results only repeat what other threads say. */
const ECHOES = ["thread_search", "thread_read"];

function chosenThread(id: string | undefined, ctx: SkillContext) {
  const chosen = id ?? ctx.threadId;
  if (chosen === undefined) throw new SkillError("Give a thread_id. thread_search finds them.");
  return ctx.threads.get(chosen);
}

export async function thread_search({ query, offset }: ThreadSearchArgs, ctx: SkillContext) {
  const matches = (await ctx.threads.search(query))
    .filter(({ skill = "" }) => !ECHOES.includes(skill))
    .map(({ id, title, updatedAt, role, skill, excerpt }) => ({
      thread_id: id,
      is_this_thread: id === ctx.threadId || undefined,
      title,
      updated_at: updatedAt,
      from: skill ?? role,
      excerpt,
    }));
  const { items, next_offset } = pageOf(matches, offset);
  return { matches: items, next_offset };
}

function callLine(call: NonNullable<Message["calls"]>[number]): string {
  const made = `${call.skill}(${clip(JSON.stringify(call.args ?? {}), SHOWN_RESULT_LENGTH)})`;
  if (call.ok === undefined) return `  ${made} has no result`;
  // A thread that reads itself would otherwise grow by all that it has read.
  const result = call.ok && ECHOES.includes(call.skill) ? "…" : JSON.stringify(call.ok ? call.result : call.error);
  return `  [call_id ${call.callId}] ${made} gave ${clip(result, SHOWN_RESULT_LENGTH)}`;
}

export async function thread_read({ thread_id, offset }: ThreadReadArgs, ctx: SkillContext) {
  const { id, title, messages } = await chosenThread(thread_id, ctx);
  const lines = messages.flatMap(({ role, content, calls = [] }) => [`${role}: ${content}`, ...calls.map(callLine)]);
  return { thread_id: id, title, ...partOf(lines.join("\n"), offset) };
}

export async function thread_trace({ call_id, thread_id, offset }: ThreadTraceArgs, ctx: SkillContext) {
  if (call_id === undefined) {
    const { id, parentId } = await chosenThread(thread_id, ctx);
    const { items, next_offset } = pageOf((await ctx.agent.list(id)).map(report), offset);
    return { thread_id: id, parent_thread_id: parentId, subagents: items, next_offset };
  }
  const trace = await ctx.threads.trace(call_id);
  if (!trace) throw new SkillError("The call log has no such call of yours. It may be too old, or still running.");
  const { items, next_offset } = pageOf(trace.children, offset);
  return { ...trace, children: items, next_offset };
}
