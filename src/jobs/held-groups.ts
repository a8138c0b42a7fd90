import { isRetry } from "./lanes.ts";
import { groupsOf } from "./messages.ts";
import type { JobHead } from "./row.ts";
import type { Limit, Slots } from "./slots.ts";

interface Hold {
  /** One job of the group, by which its limit is asked. */
  job: JobHead;
  limit: Limit;
}

/** The groups of messages that have met a limit here. Fetches pass them over, so they hold up no others and cause no loop. */
export class HeldGroups {
  readonly #holds = new Map<string, Hold>();
  /** By lane, when its first job is tried again. */
  readonly #retries = new Map<string, number>();

  /** The skills and lanes that are held. A caller at its share is not among them, since it is being served. */
  get blocked(): string[] {
    return [...this.#holds].flatMap(([group, { limit }]) => (limit === "skill" || limit === "lane" ? group : []));
  }

  hold(job: JobHead, slots: Slots): void {
    const limit = slots.limitReached(job);
    if (limit) this.#holds.set(groupsOf(job)[limit], { job, limit });
  }

  /** What turned this job away would turn the rest of its lane away too. */
  holdForRetry(job: JobHead): void {
    if (isRetry(job)) this.#retries.set(groupsOf(job).lane, job.run_at as number);
  }

  /** It asks for no more than any group has room for, since another replica could pass what has to be given back. */
  nextFetch(slots: Slots): { ignored: string[]; batchSize: number } {
    for (const [lane, runAt] of this.#retries) if (runAt <= Date.now()) this.#retries.delete(lane);
    const ignored = [...this.#retries.keys()];
    let batchSize = slots.free;
    for (const [group, { job, limit }] of this.#holds) {
      const room = slots.room(job, limit);
      if (room === 0) ignored.push(group);
      else if (room === Infinity) this.#holds.delete(group);
      else batchSize = Math.min(batchSize, room);
    }
    return { ignored, batchSize };
  }

  /** For when a fetch has shown that no other group has messages left. */
  keepOnly(kept: Set<string>): void {
    for (const group of this.#holds.keys()) if (!kept.has(group)) this.#holds.delete(group);
  }

  /** Forgets a group whose job has changed, and so no longer speaks for it. */
  async refresh(readQueued: (ids: string[]) => Promise<JobHead[]>): Promise<void> {
    const holds = [...this.#holds];
    const queued = await readQueued(holds.map(([, { job }]) => job.id));
    const updatedAt = new Map(queued.map((job) => [job.id, job.updated_at]));
    for (const [group, { job }] of holds) if (updatedAt.get(job.id) !== job.updated_at) this.#holds.delete(group);
  }
}
