import type { Caller } from "../core/call/origin.ts";
import type { Thread } from "../core/call/thread.ts";
import type { Threads } from "../store/threads.ts";
import { defined } from "../util/json.ts";
import { ThreadState } from "./thread-state.ts";
import { type Entry, Transcript } from "./transcript.ts";

/** A thread as its client sees it: each call stands, with its outcome, in the message that made it. */
export async function readThread(threads: Threads<Entry>, caller: Caller, id: string): Promise<Thread> {
  const { entries, values, ...thread } = await threads.read(caller, id);
  const transcript = new Transcript(entries);
  const results = transcript.results();
  const messages = entries.flatMap((entry): Thread["messages"] => {
    if (entry.role === "tool") return [];
    const made = entry.role === "assistant" ? entry.calls : undefined;
    const calls = made?.map(({ id, name }) => {
      const call = results.get(id)?.call;
      // The entry that stands in for a result means "interrupted" only once the turn is over.
      return call && (call.callId || !thread.isRunning) ? call : { id, skill: name, args: call?.args };
    });
    return [
      {
        role: entry.role,
        content: entry.content,
        ...(entry.role === "user" && entry.files && { files: entry.files }),
        ...("isStopped" in entry && defined({ isStopped: true as const, stopReason: entry.stopReason })),
        ...(calls && { calls }),
      },
    ];
  });
  const { agent, toolIds } = transcript.request ?? {};
  const { isPlanning } = await new ThreadState(values).promptState();
  return { ...thread, ...defined({ agent, toolIds, plan: isPlanning || undefined }), messages };
}
