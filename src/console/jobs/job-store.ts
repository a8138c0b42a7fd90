// The one live copy of each job that any view shows.

import { batch, type Signal, signal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { AWAITING_PERSON_STATES, awaitsPerson, hasEnded, type Job } from "../../core/call/job.ts";
import { api, codeOf, withQuery } from "../api.ts";
import { me } from "../session.ts";

const MAX_PAGES = 20;

const jobs = new Map<string, Signal<Job>>();

/** The jobs that were seen, and that the service no longer shows to this caller. */
const goneIds = signal<ReadonlySet<string>>(new Set());

/** The jobs that wait for this caller, or for an admin anyone, oldest first. */
export const waitingIds = signal<ReadonlySet<string>>(new Set());
/** `data` is set once the list has been read. */
export const waitingList = signal<{ data?: { isPartial: boolean }; error?: Error }>({});

export const isWaiting = (job: Job | undefined): boolean => job !== undefined && awaitsPerson(job);
export const isOpen = (job: Job): boolean => !hasEnded(job);
export const isWorkflow = ({ steps, waitsAt }: Job): boolean => steps !== undefined || waitsAt !== undefined;
/** What is to be approved may be among the values that were left out for their size. */
export const lacksRequest = ({ args, state, clipped }: Job): boolean =>
  args === undefined || (state === "awaiting_approval" && clipped === true);
export const isGone = (job: Job): boolean => isOpen(job) && goneIds.value.has(job.id);
export const isOwnOrAdmin = ({ caller }: Job): boolean => me.value.caller.admin || me.value.caller.name === caller;
export const jobWith = (id: string): Job | undefined => jobs.get(id)?.value;

export const hasOthersWaiting = (): boolean => [...waitingIds.peek()].some((id) => jobWith(id)?.mayApprove);

const stageOf = (job: Job) => (isWaiting(job) ? 0 : isOpen(job) ? ["queued", "running"].indexOf(job.state) + 1 : 3);

/** Merges two copies of a job. Responses and events arrive out of order, and lists omit large values. */
function merged(known: Job, incoming: Job): Job {
  const order = incoming.updatedAt.localeCompare(known.updatedAt) || stageOf(incoming) - stageOf(known);
  const [older, newer] = order < 0 ? [incoming, known] : [known, incoming];
  // Only an approver's own copy has a private program.
  const ownArgs = incoming.mayApprove === undefined ? undefined : incoming.args;
  const kept = { args: ownArgs ?? known.args ?? incoming.args, steps: newer.steps ?? older.steps };
  if (order !== 0) return { ...newer, ...kept };
  const waitsAt = newer.waitsAt ? { ...older.waitsAt, ...newer.waitsAt } : older.waitsAt;
  const { isOutdated } = newer.mayApprove === undefined ? older : newer;
  return { ...older, ...newer, ...kept, waitsAt, isOutdated, clipped: older.clipped && newer.clipped };
}

function setMember(set: Signal<ReadonlySet<string>>, id: string, isMember: boolean): void {
  if (set.peek().has(id) === isMember) return;
  const ids = new Set(set.peek());
  if (isMember) ids.add(id);
  else ids.delete(id);
  set.value = ids;
}

export function storeJob(incoming: Job): void {
  const known = jobs.get(incoming.id) ?? signal(incoming);
  jobs.set(incoming.id, known);
  known.value = merged(known.peek(), incoming);
  const job = known.peek();
  setMember(goneIds, job.id, false);
  setMember(waitingIds, job.id, isWaiting(job) && (isOwnOrAdmin(job) || job.mayApprove === true));
}

/** Ignores jobs that are neither shown nor waiting, since an admin is notified of every job. */
export function onJobEvent(job: Job): void {
  if (jobs.has(job.id) || isWaiting(job)) storeJob(job);
}

export async function loadJob(id: string): Promise<void> {
  try {
    storeJob((await api<{ job: Job }>(`/jobs/${id}`)).job);
  } catch (error) {
    if (codeOf(error) !== "NOT_FOUND") throw error;
    setMember(goneIds, id, true);
    setMember(waitingIds, id, false);
  }
}

/** The live state of a job that was seen somewhere. */
export function liveJob(seen: Job): Job {
  if (!jobs.has(seen.id)) jobs.set(seen.id, signal(seen));
  // These change while its `updatedAt` does not, so only the live copy has them right.
  const { mayApprove, isOutdated, steps, ...lasting } = seen;
  return merged(jobWith(seen.id) as Job, lasting);
}

/** Lists and events leave parts of a job out. This fetches what a decision `needs`, or all of it. */
export function useJob(seen: Job, needs?: "request" | "all"): Job {
  const job = liveJob(seen);
  const lacks = lacksRequest(job) || (job.state === "awaiting_approval" && job.mayApprove === undefined);
  const changes = [job.state, (lacks || isWorkflow(job)) && job.updatedAt];
  useEffect(() => {
    if (needs === "all" || (needs && lacks)) loadJob(job.id).catch(() => {});
  }, [job.id, needs, ...changes]);
  return job;
}

async function allWith(state: string): Promise<{ found: Job[]; isPartial: boolean }> {
  const found: Job[] = [];
  for (let [pages, cursor] = [0, ""]; pages < MAX_PAGES; pages++) {
    const page = await api<{ jobs: Job[]; nextCursor?: string }>(withQuery("/jobs", { state, limit: 1000, cursor }));
    found.push(...page.jobs);
    if (!page.nextCursor) return { found, isPartial: false };
    cursor = page.nextCursor;
  }
  return { found, isPartial: true };
}

/** Gives the ids that it found. */
async function loadWaiting(): Promise<Set<string>> {
  try {
    const lists = await Promise.all(AWAITING_PERSON_STATES.map(allWith));
    const found = lists.flatMap((list) => list.found).sort((a, b) => a.createdAt.localeCompare(b.createdAt));
    batch(() => {
      waitingIds.value = new Set([...waitingIds.peek(), ...found.map(({ id }) => id)]);
      for (const job of found) storeJob(job);
      waitingList.value = { data: { isPartial: lists.some(({ isPartial }) => isPartial) } };
    });
    return new Set(found.map(({ id }) => id));
  } catch (error) {
    waitingList.value = { ...waitingList.peek(), error: error as Error };
    return new Set(waitingIds.peek());
  }
}

let syncing: Promise<void> | undefined;
let isStale = false;

async function syncUntilFresh(): Promise<void> {
  while (isStale) {
    isStale = false;
    const fresh = await loadWaiting();
    if (waitingList.peek().error) continue;
    for (const [id, job] of jobs) if (isOpen(job.peek()) && !fresh.has(id)) await loadJob(id).catch(() => {});
  }
  syncing = undefined;
}

/** Reads the open jobs anew: after a gap in the events, or an edit that may change who can approve them. */
export function syncJobs(): Promise<void> {
  isStale = true;
  syncing ??= syncUntilFresh();
  return syncing;
}
