import { DispatchError } from "../core/call/errors.ts";
import { hasEnded, isSuspended } from "../core/call/job.ts";
import type { Caller } from "../core/call/origin.ts";
import type { Requester } from "../core/call/requester.ts";
import type { ChatCall } from "../core/call/thread.ts";
import { requestShape } from "../core/values/request-shape.ts";
import { type Files, infoOf } from "../files/files.ts";
import type { Threads } from "../store/threads.ts";
import { resultAfter, resultEntry } from "./call-step.ts";
import type { ChatEvent, ChatResult } from "./events.ts";
import { awaitedJobOf } from "./follow-job.ts";
import type { AgentParts } from "./loop.ts";
import { MESSAGE, TOOL_IDS } from "./request-fields.ts";
import type { OnWait } from "./thread.ts";
import { ThreadState } from "./thread-state.ts";
import { type Entry, Transcript } from "./transcript.ts";
import { requireAgent, takeTurn } from "./turn.ts";

export interface ChatRequest {
  /** Leave it out to resume a thread that was paused or cut off. */
  message?: string;
  /** The caller's files, by id or reference, that go with the message. The model is told their names, and sees no bytes. */
  files?: (string | { fileId: string })[];
  threadId?: string;
  /** This turn's skills. Absent means all, and an empty list none. */
  toolIds?: string[];
  /** The `agent` skill to talk to. A thread keeps its agent until another is named, or null for none. */
  agent?: string | null;
  /** Turns plan mode on or off. A thread stays in it until a plan is accepted. */
  plan?: boolean;
  /** Ends a streamed turn when one of its calls waits for a person, as a plain turn does. */
  pause?: boolean;
}

type ChatParts = AgentParts & { threads: Threads<Entry>; files: Files };

const MAX_ATTACHMENTS = 20;
const ATTACHMENT = { type: ["string", "object"], properties: { fileId: { type: "string" } }, required: ["fileId"] };

export const chatShape = requestShape<ChatRequest>({
  message: MESSAGE,
  files: { type: "array", items: ATTACHMENT, maxItems: MAX_ATTACHMENTS },
  threadId: { type: "string" },
  toolIds: TOOL_IDS,
  agent: { type: ["string", "null"] },
  plan: { type: "boolean" },
  pause: { type: "boolean" },
});

/** The calls whose jobs have moved on since the thread last heard of them. */
async function decidedCalls({ jobs }: ChatParts, transcript: Transcript, caller: Caller): Promise<ChatCall[]> {
  const decided: ChatCall[] = [];
  for (const entry of transcript.results().values()) {
    const { call } = entry;
    const job = await awaitedJobOf(jobs, caller, call);
    if (!job || isSuspended(job)) continue;
    // With its old `job` kept, a call that is still running is looked at again on the next turn.
    const stillRunning = {
      code: "CONFLICT",
      message: `This was approved, and is still running as job ${job.id}. Do not call it again.`,
    };
    decided.push(
      hasEnded(job)
        ? { ...resultAfter(entry, job), id: call.id, args: call.args }
        : { ...call, ok: false, error: stillRunning },
    );
  }
  return decided;
}

function requireResumable({ lastMessage: last, request }: Transcript, agent: ChatRequest["agent"]): void {
  if (!last || (last.role === "assistant" && !last.calls && !last.isStopped && last.content.trim()))
    throw new DispatchError("CONFLICT", 'This thread has nothing to resume. Send a "message".');
  if (agent !== undefined && agent !== (request?.agent ?? null))
    throw new DispatchError("CONFLICT", 'Another agent cannot finish this turn. Send it a "message".');
}

/** One turn of a thread. With `onEvent` it streams, and stays while a call waits for a person. */
export const chat = (parts: ChatParts, input: unknown, requester: Requester, onEvent?: (event: ChatEvent) => void) =>
  parts.pipeline.inFlight.during(requester, (held) => turnOfThread(parts, input, held, onEvent));

async function turnOfThread(
  parts: ChatParts,
  input: unknown,
  { origin, scope, signal }: Requester,
  onEvent?: (event: ChatEvent) => void,
): Promise<ChatResult> {
  const { message, files: given = [], threadId, toolIds: asked, agent: named, plan, pause } = chatShape.parse(input);
  if (message === undefined && threadId === undefined)
    throw new DispatchError("INVALID_REQUEST", 'Send a "message", or a "threadId" to resume.');
  const ids = given.map((file) => (typeof file === "string" ? file : file.fileId));
  if (message === undefined && ids.length > 0)
    throw new DispatchError("INVALID_REQUEST", 'Send "files" with a "message".');
  parts.model.requireConfigured();
  const attached = await Promise.all(ids.map(async (id) => infoOf(await parts.files.own(origin.caller, id))));
  const files = attached.length > 0 ? attached : undefined;
  const emit = onEvent ?? (() => {});
  const thread = await parts.threads.beginTurn(origin.caller, threadId, message ?? "");
  const transcript = new Transcript(thread.entries, thread.append);
  const state = new ThreadState(thread.values);
  let result: ChatResult;
  try {
    if (thread.isSubagent)
      throw new DispatchError("CONFLICT", "This is a subagent's thread. Reach it with send_message.");
    const earlier = transcript.request;
    if (message === undefined) requireResumable(transcript, named);
    const agent = named === null ? undefined : (named ?? earlier?.agent);
    if (agent !== undefined) requireAgent(scope.view(), agent);
    const begin = async () => {
      if (plan !== undefined) await state.setPlanning(plan);
      if (message !== undefined) {
        for (const call of await decidedCalls(parts, transcript, origin.caller))
          await transcript.add(await resultEntry(parts, call, origin.caller, scope.view()));
        await transcript.add({ role: "user", content: message, files, toolIds: asked, agent });
      }
      emit({ type: "start", threadId: thread.id });
    };
    const streams = onEvent !== undefined;
    const whenStreaming: OnWait = pause ? "pause" : "stay";
    const run = await takeTurn(
      parts,
      { scope, signal, origin: { ...origin, threadId: thread.id } },
      {
        id: thread.id,
        isStored: true,
        agent,
        message: message ?? `${earlier?.content}`,
        toolIds: message === undefined ? (asked ?? earlier?.toolIds) : asked,
        transcript,
        begin,
        promptState: () => state.promptState(),
        emit,
        streams,
        onWait: streams ? whenStreaming : "stop",
      },
    );
    // An agent's skills need not be among its caller's.
    result = { threadId: thread.id, ...run, ...(agent === undefined ? scope.view().unknownAmong(asked) : { agent }) };
    if ((await state.promptState()).isPlanning) result.plan = true;
  } finally {
    await thread.release();
    if (threadId === undefined && transcript.entries.length === 0)
      await parts.threads.delete(origin.caller, thread.id).catch(() => {});
  }
  emit({ type: "done", ...result });
  return result;
}
