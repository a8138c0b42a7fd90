import type { Repair } from "../../schema/repair.ts";
import type { Json, JsonObject } from "../../util/json.ts";
import { accountsWithin } from "../registry/accounts.ts";
import type { Family, Layer } from "../registry/layer.ts";
import { canRunInParallel } from "../registry/reach.ts";
import type { Loaded, Skill } from "../registry/skill.ts";
import { nameIn, renamedIn } from "../registry/skill.ts";
import type { View } from "../registry/view.ts";
import { isDurable, mayWait, repeatabilityOf, upFrontApprovals } from "../registry/workflows.ts";
import type { Truncation } from "../values/truncation.ts";
import type { Progress } from "../values/types.ts";
import type { StepCall } from "../workflow/step-entry.ts";
import type { CallingStep } from "../workflow/workflow-run.ts";
import type { CallFiles } from "./call-files.ts";
import type { ContextRequests, InStep, UseService } from "./context.ts";
import { Effects } from "./effects.ts";
import type { DispatchError } from "./errors.ts";
import type { Job } from "./job.ts";
import { Journal } from "./journal.ts";
import { type CallerSignal, Lifetime } from "./lifetime.ts";
import { DRY_RUN, type Mode, type RunningJob, runningJobIn } from "./mode.ts";
import type { Origin } from "./origin.ts";
import type { Invocation, NestedCallOptions } from "./runner.ts";
import type { Outcome, Waiting } from "./waiting.ts";

/**
 * Who wrote the arguments. A model's are repaired. So are those of a handler that calls with its caller's rights, since
 * it may be running a model's code.
 */
export type Author = "program" | "model" | "handler";

/** The call whose handler, step or agent makes this one. */
export interface Parent {
  call: Call;
  /**
   * Whose right it is made by. `granted`: its author's, through `uses` or `steps`. `delegated`: the author's too, but an
   * agent chose it. `chosen`: the caller's own. `started`: the parent's, which runs its own skill as a job.
   */
  relation: "granted" | "delegated" | "chosen" | "started";
  /** If this call has to wait, the parent is suspended as a job until it has ended. */
  suspends?: boolean;
}

/** What a surface says about a call, beside its name and arguments. */
export interface CallRequest {
  origin: Origin;
  view: View;
  /** For a view that a handler has handed on from its caller: makes it anew, as the caller's skills are now. */
  latestView?: () => View;
  signal?: CallerSignal;
  /** By default a program. */
  author?: Author;
  parent?: Parent;
  step?: CallingStep;
  /** By default direct. */
  mode?: Mode;
  idempotencyKey?: string;
  /** A deadline to use where the skill's own is shorter. */
  timeoutMs?: number;
  /** The protocol's own name for the request, where traces follow a convention for it. */
  mcpMethod?: "tools/call";
  onProgress?: (progress: Progress) => void;
  /** Is notified of a job that a nested agent run waits for. */
  onPause?: (job: Job) => void;
  /** Is notified that the result comes of cut rows or unfinished pages. Without it, the parent's journal is. */
  onTruncation?: (cut: Truncation) => void;
  /** Is given what a mounted server sent beside its result. Not where there is a hook, which could not mask that. */
  onResultMeta?: (meta: JsonObject) => void;
}

/** A call as it came in. */
export interface IncomingCall {
  readonly id: string;
  readonly name: string;
  readonly sentArgs: unknown;
  readonly request: CallRequest;
  readonly lifetime: Lifetime;
}

/** What preparing a call finds out. */
export interface ResolvedCall {
  readonly layer: Layer;
  readonly skill: Skill;
  readonly args: JsonObject;
  readonly repairs?: Repair[];
  /** Those of the arguments that the service filled, with a stand-in for each secret. */
  readonly bound?: JsonObject;
}

/** A call, with as much as is known of it. */
export interface CallAttempt extends IncomingCall, Partial<ResolvedCall> {
  /** The job that it became, or stopped at. */
  readonly job?: Job;
  /** Set where it has become a job that its caller waits for. It gives the outcome. */
  readonly follow?: () => Promise<Outcome>;
}

/** A call that could not be prepared. */
export interface RefusedCall extends CallAttempt {
  readonly error: DispatchError;
}

/** What handlers can have the service do. */
export type CallServices = {
  [Method in keyof ContextRequests]: (
    call: Call,
    params: Parameters<ContextRequests[Method]>[0] & InStep,
  ) => ReturnType<ContextRequests[Method]>;
} & {
  callSkill(call: Call, target: StepCall, step: CallingStep, nesting: NestedCallOptions): Promise<Json>;
  redact(call: Call, value: Json): Json;
  redactMessage(call: Call, text: string): string;
  runAsAgent(call: Call): Promise<Json>;
  filesOf(call: Call): CallFiles;
  pinJob(id: string, onEnded: () => void): () => void;
};

export const DEFAULT_TIMEOUT_MS = 30_000;
/** Near the most that a timer takes. */
const NO_TIMEOUT_MS = 2_000_000_000;

/** Where a handler puts a cut result that it was given is not known. */
const ANYWHERE = { parts: [[]], flags: [[]] };

const isUnderModel = ({ parent }: Call): boolean =>
  parent !== undefined && (parent.request.author === "model" || isUnderModel(parent));

/** A prepared call: its skill is loaded, and its arguments are valid. */
export class Call implements CallAttempt, Invocation {
  readonly id: string;
  readonly name: string;
  readonly sentArgs: unknown;
  readonly request: CallRequest;
  readonly lifetime: Lifetime;
  readonly layer: Layer;
  readonly skill: Skill;
  readonly args: JsonObject;
  readonly repairs?: Repair[];
  readonly bound?: JsonObject;
  readonly effects: Effects;
  /** The arguments as the handler's own types make them, where approval depends on that. */
  converted?: JsonObject;
  /** The skill's own `if` lets these arguments run with no approval. */
  isWaived = false;
  /** It has been approved as a step of a job, or as the job itself. */
  isApprovedStep = false;
  job?: Job;
  /** Set once it has claimed its idempotency key: the id of that key's row. */
  keyId?: string;
  follow?: () => Promise<Outcome>;
  describeProgress?: () => string;
  /** Set when its handler is stopped because the call has to wait. It is then the outcome. */
  waiting?: Waiting;
  deadline = Infinity;
  /** The part of its time that hooks used before the handler began. */
  hookMs = 0;
  hasHooks = false;
  #journal?: Journal;
  #files?: CallFiles;

  constructor(
    incoming: IncomingCall,
    resolved: ResolvedCall,
    readonly loaded: Loaded,
    private readonly services: CallServices,
  ) {
    this.id = incoming.id;
    this.name = incoming.name;
    this.sentArgs = incoming.sentArgs;
    this.request = incoming.request;
    this.lifetime = incoming.lifetime;
    this.layer = resolved.layer;
    this.skill = resolved.skill;
    this.args = resolved.args;
    this.repairs = resolved.repairs;
    this.bound = resolved.bound;
    this.effects = new Effects(this.request.parent?.call.effects, this.skill.record.readOnly === true);
    if (this.request.step) this.request.step.effects = this.effects;
  }

  get step(): CallingStep | undefined {
    return this.request.step;
  }

  /** It is a step of a job, and the job waits if it has to. */
  get pausesJob(): boolean {
    return this.step?.run !== undefined && this.step.mayPause && !this.runningJob;
  }

  /** It is made of steps, which its job's journal records. */
  get isJournaled(): boolean {
    return this.step?.run !== undefined && this.skill.code.steps !== undefined;
  }

  get origin(): Origin {
    return this.request.origin;
  }

  get parent(): Call | undefined {
    return this.request.parent?.call;
  }

  /** A model only tries again, also through a handler. A program that calls twice means it. */
  get mayBeRetry(): boolean {
    const { author } = this.request;
    return author === "handler" ? isUnderModel(this) : author === "model";
  }

  get runningJob(): RunningJob | undefined {
    return runningJobIn(this.request);
  }

  /** Made on first use, since most calls do nothing through `ctx`. */
  get journal(): Journal {
    this.#journal ??= new Journal(this.runningJob?.journal ?? this.step?.entry.input.journal);
    return this.#journal;
  }

  get isReplay(): boolean {
    return Boolean((this.runningJob?.journal ?? this.step?.entry.input.journal)?.length);
  }

  get files(): CallFiles {
    this.#files ??= this.services.filesOf(this);
    return this.#files;
  }

  /** Whoever called it can wait for a job, so it may be suspended until another job has ended. */
  get maySuspend(): boolean {
    return this.runningJob !== undefined || this.pausesJob || this.request.parent?.suspends === true;
  }

  get timeoutMs(): number {
    const { timeoutMs } = this.skill.record;
    if (this.step?.run?.isDurable) {
      // A workflow may take days, so it is each step that has a deadline.
      if (this.runningJob || isDurable(this.skill, this.layer)) return NO_TIMEOUT_MS;
      if (timeoutMs !== undefined) return timeoutMs;
    }
    return Math.max(timeoutMs ?? DEFAULT_TIMEOUT_MS, this.request.timeoutMs ?? 0);
  }

  get storedAs(): Invocation["storedAs"] {
    if (this.runningJob) return "job";
    return this.request.idempotencyKey === undefined ? undefined : "key";
  }

  get isDryRun(): boolean {
    return this.request.mode?.kind === "dry-run";
  }

  get wantsProgress(): boolean {
    return this.request.onProgress !== undefined;
  }

  get lacksApproval(): boolean {
    if (this.origin.approved || this.isApprovedStep) return false;
    return (
      (Boolean(this.skill.record.approval) && !this.isWaived) || upFrontApprovals(this.skill, this.layer).length > 0
    );
  }

  /** It has a step that can wait or be undone, and is not part of a job yet. */
  get startsWorkflow(): boolean {
    return !this.step?.run && isDurable(this.skill, this.layer, this.origin.approved);
  }

  /** It is stored now, and runs as a job. */
  get becomesJob(): boolean {
    return this.request.mode?.kind === "async" || this.lacksApproval || this.startsWorkflow;
  }

  get useService(): UseService {
    return ((method, params) => this.services[method](this, params as never)) as UseService;
  }

  /** Lets go of its skill, and of the files that it has open. */
  release(): void {
    this.skill.leave();
    this.#files?.release();
  }

  /** A copy that only has its arguments checked. */
  asDryRun(): Call {
    const { id, name, sentArgs, lifetime } = this;
    const request = {
      origin: this.origin,
      view: this.request.view,
      parent: this.request.parent,
      signal: lifetime,
      mode: DRY_RUN,
    };
    return new Call(
      { id, name, sentArgs, request, lifetime: new Lifetime(lifetime) },
      this,
      this.loaded,
      this.services,
    );
  }

  callSkill(target: StepCall, step: CallingStep, nesting: NestedCallOptions): Promise<Json> {
    return this.services.callSkill(this, target, step, nesting);
  }

  /** A prefix or an override may have changed the name that its handler's code has for a skill in `uses`. */
  presentName(written: string): string {
    return renamedIn(this.skill.record.renamed, `${written}`);
  }

  /** The skill of a step. An undo may be that of an inner skill, whose names are those of a layer further out. */
  familyOf({ skill, layer: id }: StepCall): Family | undefined {
    let layer: Layer | undefined = this.layer;
    while (layer && layer.id !== id) layer = layer.parent;
    return layer?.find(nameIn(skill));
  }

  describeSkill(target: StepCall): ReturnType<Invocation["describeSkill"]> {
    const family = this.familyOf(target);
    const isSteps = family?.versions.every(({ code }) => code.steps) ?? false;
    return { repeatability: repeatabilityOf(family), isSteps };
  }

  redact(value: Json): Json {
    return this.services.redact(this, value);
  }

  redactMessage(text: string): string {
    return this.services.redactMessage(this, text);
  }

  pinWaitingJob(onEnded: () => void): (() => void) | undefined {
    return this.waiting && this.services.pinJob(this.waiting.job.id, onEnded);
  }

  runAsAgent(): Promise<Json> {
    return this.services.runAsAgent(this);
  }

  canRunInParallel(reference: string): boolean {
    const family = this.layer.find(nameIn(reference));
    const mayPause = this.step?.run && family && (mayWait(family) || accountsWithin(family).length > 0);
    return canRunInParallel(family) && !mayPause;
  }

  reportResultMeta(meta: JsonObject | undefined): void {
    if (meta && !this.hasHooks) this.request.onResultMeta?.(meta);
  }

  reportTruncation(cut: Truncation | undefined): void {
    if (!cut) return;
    if (this.request.onTruncation) this.request.onTruncation(cut);
    else this.parent?.journal.noteCut(cut);
  }

  /** For when its handler has returned: the result may hold whatever its inner calls gave. */
  reportInnerCuts(): void {
    if (this.#journal) for (const of of this.#journal.cuts) this.reportTruncation({ of, ...ANYWHERE });
  }
}
