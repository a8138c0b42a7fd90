import { setImmediate as nextTurn } from "node:timers/promises";
import { DispatchError } from "../core/call/errors.ts";
import { isReadOnly, isSafeToRepeat } from "../core/registry/reach.ts";
import type { Backend, Offer } from "../store/backend.ts";
import type { Database } from "../store/tables.ts";
import { firstOfEachLane, frontOfLane } from "./lanes.ts";
import type { CallTaker, JobParts } from "./parts.ts";
import { HEAD, type JobHead } from "./row.ts";
import { runJob } from "./run-job.ts";
import type { Target } from "./targets.ts";

const MANY_LANES = 50;
/** With a backlog, jobs are chosen from the table, and their messages only have to be cleared away. */
const CLEAR_OFFERS_MS = 250;

/** Unlike `Promise.all`, it does not leave a claim under way when another has failed. */
const allEnded = (claims: Promise<void>[]) => Promise.allSettled(claims).then(() => Promise.all(claims));

interface Place {
  job: JobHead;
  controller: AbortController;
  /** How many other jobs it waits for. While it does, it takes no room, since they may need that. */
  waitsFor: number;
}

/** Decides which queued job this process starts next, and claims it. */
export class JobQueue {
  /** By job id, from before a job is claimed until its outcome is stored. */
  readonly places = new Map<string, Place>();
  /** By caller, when its latest job was started. Kept while jobs wait, so that callers take turns. */
  readonly #lastServed = new Map<string, number>();
  /** Where thousands of users wait, looking at them all for each job would take longer than the jobs. The next is last. */
  #round: JobHead[] = [];
  readonly #runs = new Set<Promise<void>>();
  /** Jobs may be waiting in the table, and go before new ones. */
  #hasBacklog = true;
  #offeredAt = -Infinity;
  #pulling?: Promise<void>;
  /** Something happened during a pull, which may have missed it. */
  #pullAgain = false;

  constructor(
    private readonly parts: JobParts,
    private readonly pipeline: CallTaker,
  ) {
    parts.store.notices.add(({ id, state, cancel }) => {
      if (cancel) this.cancel(id);
      if (state === "queued") this.#pull();
    });
  }

  cancel(id: string): void {
    const message = "The job was cancelled while it ran. It may have done part of its work.";
    this.places.get(id)?.controller.abort(new DispatchError("CANCELLED", message));
  }

  /** Looks for jobs that another process passed over, or whose notice was lost. */
  lookAgain(): void {
    this.#hasBacklog = true;
    this.#pull();
  }

  /** Resolves once the outcome of every job that began has been stored. */
  async settled(): Promise<void> {
    await this.#pulling;
    await Promise.all(this.#runs);
  }

  get #working(): Place[] {
    return [...this.places.values()].filter(({ waitsFor }) => waitsFor === 0);
  }

  #standAside(place: Place): () => void {
    place.waitsFor++;
    this.lookAgain();
    return () => place.waitsFor--;
  }

  get #hasFreePlace(): boolean {
    return this.#working.length < this.parts.settings.jobConcurrency && !this.pipeline.closing;
  }

  #pull(): void {
    this.#pullAgain = this.#pulling !== undefined;
    if (this.#pulling || !this.#hasFreePlace) return;
    this.#pulling = this.parts.store
      .run((db, backend) => this.#fillPlaces(db, backend))
      .catch(() => {})
      .then(() => {
        this.#pulling = undefined;
        if (this.#pullAgain) setImmediate(() => this.#pull());
      });
  }

  async #fillPlaces(db: Database, backend: Backend): Promise<void> {
    if (!backend.showsAsAlive) return;
    if (!this.#hasBacklog || performance.now() - this.#offeredAt > CLEAR_OFFERS_MS)
      await this.#startOffered(db, backend);
    if (this.#hasBacklog) await this.#startInTurns(db);
  }

  async #startOffered(db: Database, backend: Backend): Promise<void> {
    this.#offeredAt = performance.now();
    const offer = await backend.handOut();
    // With none, a job that was announced has gone to another process, which may not be able to start it.
    if (!offer) this.#hasBacklog = true;
    else await this.#startInOrder(await this.#take(db, offer));
  }

  async #take(db: Database, { ids, take }: Offer): Promise<JobHead[]> {
    const queued = db.selectFrom("skills_jobs").select(HEAD).where("id", "in", ids).where("state", "=", "queued");
    const jobs = await queued.orderBy("created_at").execute();
    await take(jobs.filter((job) => this.parts.targets.toRun(job) instanceof DispatchError).map(({ id }) => id));
    return jobs;
  }

  /** Stops at the first that has to wait. */
  async #startInOrder(jobs: JobHead[]): Promise<void> {
    const claims: Promise<void>[] = [];
    for (const job of jobs) {
      const target = this.#hasBacklog ? undefined : this.#startable(job);
      if (target) claims.push(this.#start(job, target));
      else this.#hasBacklog = true;
    }
    await allEnded(claims);
  }

  /** Jobs are chosen one by one, and claimed together. */
  async #startInTurns(db: Database): Promise<void> {
    while (this.#hasFreePlace) {
      const isInRound = this.#round.findLast((job) => this.#startable(job)) !== undefined;
      const next = isInRound ? () => this.#nextInRound() : await this.#turns(db);
      const claims: Promise<void>[] = [];
      while (this.#hasFreePlace) {
        const job = next();
        if (!job) break;
        this.#lastServed.set(job.owner, performance.now());
        claims.push(this.#start(job, this.#startable(job) as Target));
      }
      if (claims.length === 0) return;
      await allEnded(claims);
      await nextTurn();
    }
  }

  /** The caller with the fewest jobs running goes first, and among equals the one that was served longest ago. */
  async #turns(db: Database): Promise<() => JobHead | undefined> {
    const running = ({ owner }: JobHead) => this.#count((job) => job.owner === owner);
    const lastServed = ({ owner }: JobHead) => this.#lastServed.get(owner) ?? 0;
    const inTurn = (a: JobHead, b: JobHead) =>
      running(a) - running(b) || lastServed(a) - lastServed(b) || a.created_at - b.created_at;
    const firsts = (await firstOfEachLane(db, this.parts.settings.manifestName)).sort(inTurn);
    const waiting = new Set(firsts.map(({ owner }) => owner));
    for (const owner of this.#lastServed.keys()) if (!waiting.has(owner)) this.#lastServed.delete(owner);
    this.#hasBacklog = firsts.length > 0;
    this.#round = firsts.length > MANY_LANES ? firsts.toReversed() : [];
    if (this.#round.length > 0) return () => this.#nextInRound();

    const lanes = firsts.filter((first) => this.#startable(first));
    const depth = Math.ceil((this.parts.settings.jobConcurrency - this.#working.length) / lanes.length);
    const jobs = depth > 1 ? (await Promise.all(lanes.map((first) => frontOfLane(db, first, depth)))).flat() : lanes;
    return () => {
      const job = jobs.sort(inTurn).find((each) => this.#startable(each));
      // A caller with fewer jobs running may have more waiting than were read.
      return job && lanes.every((first) => running(first) >= running(job)) ? job : undefined;
    };
  }

  #nextInRound(): JobHead | undefined {
    let job = this.#round.pop();
    while (job && !this.#startable(job)) job = this.#round.pop();
    return job;
  }

  #count(matches: (job: JobHead) => boolean): number {
    return [...this.places.values()].filter(({ job }) => matches(job)).length;
  }

  #startable(job: JobHead): Target | undefined {
    const { targets, shares, settings } = this.parts;
    if (!this.#hasFreePlace || this.places.has(job.id) || (job.run_at ?? 0) > Date.now()) return undefined;
    if (!shares.allowsAmong(job.owner, this.#working, (place) => place.job.owner, settings.jobConcurrency))
      return undefined;
    const target = targets.toRun(job);
    if (target instanceof DispatchError) return undefined;
    const sameSkill = this.#count(({ layer, skill }) => layer === job.layer && skill === job.skill);
    return sameSkill < (target.skill.record.concurrency ?? Infinity) ? target : undefined;
  }

  /** Does nothing if another process claims the job first. */
  async #start(job: JobHead, { skill, layer }: Target): Promise<void> {
    const place = { job, controller: new AbortController(), waitsFor: 0 };
    this.places.set(job.id, place);
    // It cannot change while the job stays queued, so it is read beside the claim.
    const input = this.parts.table.inputOf(job.id).catch(() => undefined);
    let claimed: JobHead | undefined;
    try {
      claimed = await this.parts.table.change(job, {
        state: "running",
        process: this.parts.store.process,
        attempts: job.attempts + 1,
        question: null,
        progress: null,
        expires_at: null,
        read_only: Number(isReadOnly(skill, layer)),
        idempotent: Number(isSafeToRepeat(skill, layer)),
      });
    } finally {
      if (!claimed) this.places.delete(job.id);
    }
    if (!claimed) return;
    const control = { input, signal: place.controller.signal, standAside: () => this.#standAside(place) };
    const run = runJob(this.parts, this.pipeline, claimed, control).finally(() => {
      this.#runs.delete(run);
      this.places.delete(job.id);
      this.#pull();
    });
    this.#runs.add(run);
  }
}
