import type { Repair } from "../../schema/repair.ts";
import type { Json, JsonObject } from "../../util/json.ts";
import type { Layer } from "../registry/layer.ts";
import { innerApprovals, mayOverlap } from "../registry/reach.ts";
import type { Loaded, Skill } from "../registry/skill.ts";
import { nameIn } from "../registry/skill.ts";
import type { View } from "../registry/view.ts";
import type { Progress } from "../values/types.ts";
import type { Admission } from "./admission.ts";
import type { ContextRequests, UseService } from "./context.ts";
import { Effects } from "./effects.ts";
import type { DispatchError } from "./errors.ts";
import type { Job, Question } from "./job.ts";
import { type CallerSignal, Lifetime } from "./lifetime.ts";
import type { Origin } from "./origin.ts";
import type { Cut, Invocation, Nesting } from "./runner.ts";

export interface RunningJob {
  id: string;
  admission: Admission;
  answers: string[];
  /** Its stored arguments have the values that its skill binds. */
  isBound: boolean;
  /** Frees its place while it waits for another job. Returns the undo. */
  standAside(): () => void;
  /** A question that has no answer yet is left here. */
  question?: Question;
  /** Set at the end: the call can have changed something. */
  mayHaveActed?: boolean;
}

/** What a surface says about a call, beside its name and arguments. */
export interface CallRequest {
  origin: Origin;
  view: View;
  signal?: CallerSignal;
  /** The arguments come from a model. */
  repair?: boolean;
  /** It is an MCP client's `tools/call`. */
  isOverMcp?: boolean;
  /** Stop after validation, and give the arguments as the result. */
  dryRun?: boolean;
  onProgress?: (progress: Progress) => void;
  /** Hears of a job that a nested agent run waits for. */
  onPause?: (job: Job) => void;
  /** Hears that the result comes of cut rows or unfinished pages. */
  onCut?: (cut: Cut) => void;
  /** The call whose handler makes this one. */
  parent?: Call;
  /** It is made through `uses` or `steps`. */
  isGranted?: boolean;
  /** An agent chose it from the skills that its author granted. */
  isDelegated?: boolean;
  /** For an `agent` skill that is chatted with: goes on with that conversation, in place of a new one. */
  converse?: (call: Call) => Promise<Json>;
  /** Store the call as a job, and answer at once. */
  async?: boolean;
  idempotencyKey?: string;
  /** The job that this call is the run of. */
  job?: RunningJob;
  /** A deadline to use where the skill's own is shorter. */
  timeoutMs?: number;
}

/** A call as it came in. */
export interface Arrival {
  readonly id: string;
  readonly name: string;
  readonly sentArgs: unknown;
  readonly request: CallRequest;
  readonly lifetime: Lifetime;
}

/** What preparing a call finds out. */
export interface Particulars {
  readonly layer: Layer;
  readonly skill: Skill;
  readonly args: JsonObject;
  readonly repairs?: Repair[];
  /** Those of the arguments that the service filled. */
  readonly bound?: JsonObject;
}

/** A call, with as much as is known of it. */
export interface Attempt extends Arrival, Partial<Particulars> {
  /** The job that it became. */
  readonly job?: Job;
}

/** A call that could not be prepared. */
export interface Refusal extends Attempt {
  readonly error: DispatchError;
}

/** What handlers can have the service do. */
export type CallServices = {
  [Method in keyof ContextRequests]: (
    call: Call,
    params: Parameters<ContextRequests[Method]>[0],
  ) => ReturnType<ContextRequests[Method]>;
} & {
  callSkill(call: Call, reference: string, args: unknown, nesting: Nesting): Promise<Json>;
  runAsAgent(call: Call): Promise<Json>;
};

export const DEFAULT_TIMEOUT_MS = 30_000;

/** A prepared call: its skill is loaded, and its arguments are valid. */
export class Call implements Attempt, Invocation {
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
  job?: Job;
  deadline = Infinity;
  /** The part of its time that hooks used before the handler began. */
  hookMs = 0;

  constructor(
    arrival: Arrival,
    particulars: Particulars,
    readonly loaded: Loaded,
    private readonly services: CallServices,
  ) {
    this.id = arrival.id;
    this.name = arrival.name;
    this.sentArgs = arrival.sentArgs;
    this.request = arrival.request;
    this.lifetime = arrival.lifetime;
    this.layer = particulars.layer;
    this.skill = particulars.skill;
    this.args = particulars.args;
    this.repairs = particulars.repairs;
    this.bound = particulars.bound;
    this.effects = new Effects(this.request.parent?.effects, this.skill.record.readOnly === true);
  }

  get origin(): Origin {
    return this.request.origin;
  }

  get timeoutMs(): number {
    return Math.max(this.skill.record.timeoutMs ?? DEFAULT_TIMEOUT_MS, this.request.timeoutMs ?? 0);
  }

  get keptAs(): Invocation["keptAs"] {
    if (this.request.job) return "job";
    return this.request.idempotencyKey === undefined ? undefined : "key";
  }

  get isDryRun(): boolean | undefined {
    return this.request.dryRun;
  }

  get hearsProgress(): boolean {
    return this.request.onProgress !== undefined;
  }

  get lacksApproval(): boolean {
    if (this.origin.approved) return false;
    return (Boolean(this.skill.record.approval) && !this.isWaived) || innerApprovals(this.skill, this.layer).length > 0;
  }

  /** It is stored now, and runs later. */
  get becomesJob(): boolean {
    return this.request.async === true || this.lacksApproval;
  }

  get useService(): UseService {
    return ((method, params) => this.services[method](this, params as never)) as UseService;
  }

  /** A twin that only has its arguments checked. */
  asDryRun(): Call {
    const { id, name, sentArgs, lifetime } = this;
    const request = {
      origin: this.origin,
      view: this.request.view,
      parent: this.request.parent,
      signal: lifetime,
      dryRun: true,
    };
    return new Call(
      { id, name, sentArgs, request, lifetime: new Lifetime(lifetime) },
      this,
      this.loaded,
      this.services,
    );
  }

  callSkill(reference: string, args: unknown, nesting: Nesting): Promise<Json> {
    return this.services.callSkill(this, reference, args, nesting);
  }

  runAsAgent(): Promise<Json> {
    return this.request.converse?.(this) ?? this.services.runAsAgent(this);
  }

  mayOverlap(reference: string): boolean {
    return mayOverlap(this.layer.find(nameIn(reference)));
  }

  reportCut(cut: Cut | undefined): void {
    if (cut) this.request.onCut?.(cut);
  }
}
