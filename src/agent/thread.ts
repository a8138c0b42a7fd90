import type { Caller } from "../core/origin.ts";
import type { ThreadSummary, Threads } from "../store/threads.ts";
import type { Json } from "../util/json.ts";
import { type ChatCall, type Entry, Transcript } from "./transcript.ts";

export interface Thread extends ThreadSummary {
  isRunning: boolean;
  agent?: string;
  messages: {
    role: "user" | "assistant";
    content: string;
    calls?: (ChatCall | { id: string; skill: string; args?: Json; ok?: undefined })[];
  }[];
}

/** A thread as its client sees it: each call stands, with its outcome, in the message that made it. */
export async function readThread(threads: Threads<Entry>, caller: Caller, id: string): Promise<Thread> {
  const { entries, ...thread } = await threads.read(caller, id);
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
    return [{ role: entry.role, content: entry.content, ...(calls && { calls }) }];
  });
  const agent = transcript.request?.agent;
  return { ...thread, ...(agent && { agent }), messages };
}
