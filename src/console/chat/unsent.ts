// A message whose request got no answer may have reached the service. Only its threads can tell.

import type { Thread, ThreadSummary } from "../../core/call/thread.ts";
import type { FileInfo } from "../../core/values/file.ts";
import { api } from "../api.ts";

const RECENT_THREADS = 5;

export interface Sent {
  content: string;
  files: FileInfo[];
}

export interface Unsent extends Sent {
  error?: Error;
  /** Whether the service has said, or has since shown, that it does not have it. */
  isCertain: boolean;
  /** How many requests the thread had before it. */
  position: number;
  /** For the first message of a thread: the threads that were there before it. */
  earlierThreads?: string[];
}

export const requestsIn = (messages: { role: string; content: string }[] = []) =>
  messages.filter(({ role }) => role === "user");

export const isTakenBy = ({ messages }: Thread, { position, content }: Unsent): boolean =>
  requestsIn(messages)
    .slice(position)
    .some((request) => request.content === content);

/** The thread that a first message has started, if it has. */
export async function threadStartedBy(unsent: Unsent): Promise<Thread | undefined> {
  const { threads } = await api<{ threads: ThreadSummary[] }>(`/threads?limit=${RECENT_THREADS}`);
  for (const { id } of threads) {
    if (unsent.earlierThreads?.includes(id)) continue;
    const { thread } = await api<{ thread: Thread }>(`/threads/${id}`);
    if (isTakenBy(thread, unsent)) return thread;
  }
  return undefined;
}
