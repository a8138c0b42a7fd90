import type { Job } from "../core/call/job.ts";
import type { Caller } from "../core/call/origin.ts";
import { once, timeSliced } from "../util/async.ts";
import { approvalViewOf } from "./approval-view.ts";
import type { JobParts } from "./parts.ts";

interface Subscriber {
  caller: Caller;
  listener(event: { job: Job }): void;
}

/** Reports changes to jobs. Each is read once, and all who see it alike get the same object. */
export class JobEvents {
  readonly #subscribers = new Set<Subscriber>();
  /** The owners of the jobs that have changed, by id. A job that changes again before it is read is read once. */
  readonly #changed = new Map<string, string>();
  #isTelling = false;

  constructor(private readonly parts: JobParts) {
    parts.store.notices.add(({ id, owner }) => {
      if (this.#subscribers.size === 0) return;
      this.#changed.set(id, owner);
      if (!this.#isTelling) void this.#tell();
    });
  }

  /** Returns the undo. */
  subscribe(caller: Caller, listener: Subscriber["listener"]): () => void {
    const subscriber = { caller, listener };
    this.#subscribers.add(subscriber);
    return () => void this.#subscribers.delete(subscriber);
  }

  async #audienceOf(id: string, owner: string): Promise<Subscriber[]> {
    const seesAnyway = ({ caller }: Subscriber) => caller.admin || caller.name === owner;
    const subscribers = [...this.#subscribers];
    if (subscribers.every(seesAnyway)) return subscribers;
    const [admits, hasDecided] = await Promise.all([
      this.parts.approvers.approverCheckFor(id).catch(() => undefined),
      this.parts.history.deciderCheckFor(id).catch(() => undefined),
    ]);
    const audience: Subscriber[] = [];
    for await (const each of timeSliced(subscribers))
      if (seesAnyway(each) || hasDecided?.(each.caller) || (await admits?.(each.caller))) audience.push(each);
    return audience;
  }

  async #tell(): Promise<void> {
    this.#isTelling = true;
    while (this.#changed.size > 0) {
      for await (const [id, owner] of timeSliced(this.#changed)) {
        this.#changed.delete(id);
        await this.#tellOf(id, owner).catch(() => {});
      }
    }
    this.#isTelling = false;
  }

  async #tellOf(id: string, owner: string): Promise<void> {
    const audience = await this.#audienceOf(id, owner);
    const jobFor = audience.length > 0 && (await this.parts.reader.clipped(id));
    if (!jobFor) return;
    const approvalView = once(() => approvalViewOf(this.parts, id));
    const events = new Map<string, { job: Job }>();
    for await (const { caller, listener } of timeSliced(audience)) {
      const seen = jobFor(caller);
      const job = seen.state === "awaiting_approval" ? await (await approvalView())(caller, seen) : seen;
      // Views of one job differ in these alone: a past decider is not shown what a later step asks, nor an owner a private program.
      const kind = `${job.mayApprove} ${Object.keys(job.waitsAt ?? {})} ${job.args === seen.args}`;
      if (!events.has(kind)) events.set(kind, { job });
      listener(events.get(kind) as { job: Job });
    }
  }
}
