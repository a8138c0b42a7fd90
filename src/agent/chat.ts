import { outcomeOf } from "../core/call-result.ts";
import { DispatchError } from "../core/errors.ts";
import { awaitsPerson, hasEnded } from "../core/job.ts";
import type { Caller } from "../core/origin.ts";
import { requestShape } from "../core/request-shape.ts";
import type { Visitor } from "../core/visitor.ts";
import type { Threads } from "../store/threads.ts";
import { resultEntry } from "./call-step.ts";
import type { ChatEvent, ChatResult } from "./events.ts";
import { type AgentParts, runLoop } from "./loop.ts";
import { MESSAGE, TOOL_IDS } from "./request-fields.ts";
import { choiceOf } from "./shortlist.ts";
import { type ChatCall, type Entry, isWaiting, Transcript } from "./transcript.ts";

export interface ChatRequest {
  /** Leave it out to resume a thread that was paused or cut off. */
  message?: string;
  threadId?: string;
  /** This turn's skills. Absent means all, and an empty list none. */
  toolIds?: string[];
}

type ChatParts = AgentParts & { threads: Threads<Entry> };

export const chatShape = requestShape<ChatRequest>({
  message: MESSAGE,
  threadId: { type: "string" },
  toolIds: TOOL_IDS,
});

/** The calls whose jobs have moved on since the thread last heard of them. */
async function decidedCalls({ jobs }: ChatParts, transcript: Transcript, caller: Caller): Promise<ChatCall[]> {
  const decided: ChatCall[] = [];
  for (const { call } of transcript.results().values()) {
    const job = call.job && isWaiting(call) && (await jobs.get(caller, call.job.id).catch(() => undefined));
    if (!job || awaitsPerson(job)) continue;
    // With its old `job` kept, a call that is still running is looked at again on the next turn.
    const stillRunning = {
      code: "CONFLICT",
      message: `This was approved, and is still running as job ${job.id}. Do not call it again.`,
    };
    decided.push(
      hasEnded(job) ? { ...outcomeOf(job), id: call.id, args: call.args } : { ...call, ok: false, error: stillRunning },
    );
  }
  return decided;
}

/** One turn of a thread. With `onEvent` it streams, and stays while a call waits for a person. */
export async function chat(
  parts: ChatParts,
  input: unknown,
  { origin, scope, signal }: Visitor,
  onEvent?: (event: ChatEvent) => void,
): Promise<ChatResult> {
  const { message, threadId, toolIds: asked } = chatShape.parse(input);
  if (message === undefined && threadId === undefined)
    throw new DispatchError("INVALID_REQUEST", 'Send a "message", or a "threadId" to resume.');
  parts.model.requireConfigured();
  const emit = onEvent ?? (() => {});
  const turn = await parts.threads.beginTurn(origin.caller, threadId, message ?? "");
  let result: ChatResult;
  try {
    const transcript = new Transcript(turn.entries, turn.append);
    if (message !== undefined) {
      for (const call of await decidedCalls(parts, transcript, origin.caller))
        await transcript.add(await resultEntry(parts, call, origin.caller, scope.view()));
      await transcript.add({ role: "user", content: message, toolIds: asked });
    } else {
      const last = transcript.entries.findLast(({ role }) => role !== "tool");
      if (!last || (last.role === "assistant" && !last.calls))
        throw new DispatchError("CONFLICT", 'This thread has nothing to resume. Send a "message".');
    }
    emit({ type: "start", threadId: turn.id });
    const toolIds = asked ?? transcript.request?.toolIds;
    const streams = onEvent !== undefined;
    const choice = () => choiceOf(scope.view(), toolIds);
    const run = await runLoop(parts, {
      transcript,
      choice,
      emit,
      streams,
      waits: streams,
      request: { origin: { ...origin, threadId: turn.id }, signal },
    });
    result = { threadId: turn.id, ...run, ...scope.view().unknownAmong(asked) };
  } finally {
    await turn.release();
  }
  emit({ type: "done", ...result });
  return result;
}
