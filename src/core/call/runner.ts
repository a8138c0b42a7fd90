import type { Finding } from "../../schema/finding.ts";
import type { JsonSchema } from "../../schema/walk.ts";
import type { Json, JsonObject } from "../../util/json.ts";
import type { Code } from "../registry/loadable.ts";
import type { Listing, SkillFolder } from "../registry/published.ts";
import type { Truncation } from "../values/truncation.ts";
import type { AgentFields, SkillFields } from "../values/types.ts";
import type { Repeatability, StepCall } from "../workflow/step-entry.ts";
import type { CallingStep } from "../workflow/workflow-run.ts";
import type { AccountSpec } from "./account.ts";
import type { CallFiles } from "./call-files.ts";
import type { UseService } from "./context.ts";
import type { Effects } from "./effects.ts";
import type { Journal } from "./journal.ts";
import type { Lifetime } from "./lifetime.ts";
import type { Caller, Origin } from "./origin.ts";

/** What a runner knows of the call that it runs. */
export interface Invocation {
  readonly id: string;
  readonly skill: {
    record: SkillFields;
    root: string;
    parameters: JsonSchema;
    takesFiles: boolean;
    fingerprint: string;
    writeOnly: ReadonlySet<string>;
    /** Between the two, this version keeps what it runs on, even if a reload has replaced it. */
    enter(): void;
    leave(): void;
  };
  readonly layer: { id: string };
  readonly args: JsonObject;
  readonly origin: Origin;
  readonly lifetime: Lifetime;
  readonly effects: Effects;
  readonly timeoutMs: number;
  /** When the handler must have ended, on the clock of `performance.now()`. */
  readonly deadline: number;
  /** What keeps its outcome beyond the caller's connection, if anything does. */
  readonly storedAs?: "job" | "key";
  /** Only its arguments are to be checked. Just a handler that `convertsArguments` gets such a call. */
  readonly isDryRun?: boolean;
  /** Whether anyone is told of its progress. */
  readonly wantsProgress: boolean;
  readonly journal: Journal;
  /** An earlier run has left entries in its journal. */
  readonly isReplay: boolean;
  /** The service's side of `ctx`. */
  readonly useService: UseService;
  readonly files: CallFiles;
  /** The step that it is made for, if it is made for one. */
  readonly step?: CallingStep;
  /** What its handler has done so far, for the message of a failure. */
  describeProgress?: () => string;
  /** The result of a step's call. Throws its error. */
  callSkill(target: StepCall, step: CallingStep, nesting: NestedCallOptions): Promise<Json>;
  describeSkill(target: StepCall): { repeatability: Repeatability; isSteps: boolean };
  /** A value as people may see it: without secrets, or the `writeOnly` values of this call and those above it. */
  redact(value: Json): Json;
  /** The same for a message, which also loses `x-sensitive` values. */
  redactMessage(text: string): string;
  /**
   * If it has begun to wait as a job, has this process be the one that goes on with that job, and returns the undo.
   * `onEnded` is called if the job ends first.
   */
  pinWaitingJob(onEnded: () => void): (() => void) | undefined;
  /** Has the model answer this call, as its runner's `agent` says. */
  runAsAgent(): Promise<Json>;
  /** Whether a call of a granted skill may run beside others. */
  canRunInParallel(reference: string): boolean;
  /** Passes on what a mounted server sent beside its result, for an MCP client. */
  reportResultMeta(meta: JsonObject | undefined): void;
  /** Tells the step or handler that made this call, if one did, that its result comes of a part. */
  reportTruncation(cut: Truncation | undefined): void;
}

export interface NestedCallOptions {
  /** The call ends when this does. */
  within?: Lifetime;
  onTruncation?: (cut: Truncation) => void;
}

export interface Handler {
  (call: Invocation): unknown;
  /** It has checks of its own beside the JSON Schema, and throws `ArgumentsRefused`. A dry run gives what it made. */
  readonly convertsArguments?: boolean;
}

/** One way to run a skill. */
export interface Runner extends Code<Handler> {
  /** It tells `effects` before it acts. Any other runner may have acted as soon as its handler is entered. */
  readonly reportsEffects?: boolean;
  /** Throws for a call that is certain to fail, so that no part of it runs and nobody is asked to approve it. */
  admit?(args: JsonObject, caller: Caller): void;
  /** Gets a process ready for a call, before its clock starts. Undefined if one is. A `DispatchError` refuses the call. */
  warmUp?(call: Invocation): Promise<void> | undefined;
  /** For `check`: the problems that it takes too much reading to look for at each load. */
  survey?(): Promise<Finding[]>;
  /** For `check --connect`: tries what it depends on, and runs nothing. Comes after `load`. */
  probe?(): Promise<Finding[]>;
  /** Tries its connection now, and nothing else. */
  ping?(): Promise<Finding[]>;
  /** Each caller has credentials of their own, so a ping tries none. */
  readonly pingsAsNobody?: boolean;
  /** The text that a result only wraps, which a model is given in its place. */
  unwrap?(result: Json): string | undefined;
  /** The part of its record that is kept in a file of its own, and so is part of what an approval is for. */
  readonly filedText?: string;
  /** Its result is always a file. */
  readonly givesFile?: boolean;
  /** It changes nothing, though its record may not say so. */
  readonly onlyReads?: boolean;
  /** Set for a skill made of steps. `isDurable`: one of its own steps can wait or be undone. `required`: the skills that it cannot do without. */
  readonly steps?: { isDurable: boolean; hasApproval: boolean; required: string[] };
  /** The account that it acts with upstream. */
  readonly account?: AccountSpec;
  readonly agent?: AgentFields;
  /** What its server tells a model about its tools. */
  readonly instructions?: () => string | undefined;
  readonly listing?: Listing;
  readonly folder?: SkillFolder;
}
