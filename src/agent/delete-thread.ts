import { awaitsPerson } from "../core/call/job.ts";
import type { Caller } from "../core/call/origin.ts";
import type { Jobs } from "../jobs/jobs.ts";
import { ifUnreadable } from "../store/cipher.ts";
import type { Threads } from "../store/threads.ts";
import { awaitedJobOf } from "./follow-job.ts";
import { type Entry, Transcript } from "./transcript.ts";

type Parts = { threads: Threads<Entry>; jobs: Jobs };

const MAX_SUBAGENTS = 10_000;

/** A job that has been approved, or that waits for a time or a signal, is the caller's own work by now. */
async function waitingForPeople({ jobs }: Parts, caller: Caller, transcript: Transcript): Promise<string[]> {
  const ids: string[] = [];
  for (const { call } of transcript.results().values()) {
    const job = await awaitedJobOf(jobs, caller, call);
    if (job && (awaitsPerson(job) || job.waitsFor)) ids.push(job.id);
  }
  return ids;
}

/** The jobs that a thread and its subagents wait for. */
async function awaitedJobs(parts: Parts, caller: Caller, id: string): Promise<string[]> {
  const { threads } = parts;
  const { isSubagent } = await threads.find(caller, id);
  const transcript = new Transcript((await threads.read(caller, id).catch(ifUnreadable))?.entries);
  const ids = isSubagent ? transcript.pendingJobIds() : await waitingForPeople(parts, caller, transcript);
  for (const child of await threads.list(caller, { parentId: id, limit: MAX_SUBAGENTS }))
    ids.push(...(await awaitedJobs(parts, caller, child.id)));
  return ids;
}

/** Its subagents go with it. Cancelling the calls that they wait for wakes their jobs, which then end. */
export async function deleteThread(parts: Parts, caller: Caller, id: string): Promise<void> {
  const awaited = await awaitedJobs(parts, caller, id);
  await parts.threads.delete(caller, id);
  // It may have ended in the meantime.
  for (const jobId of awaited) await parts.jobs.cancel(caller, jobId).catch(() => {});
}
