import { randomUUID } from "node:crypto";
import type { Json } from "../../util/json.ts";
import type { NeededAccount } from "../call/account.ts";
import type { Effects } from "../call/effects.ts";
import { DispatchError, ERRORS, type ErrorCode, type ErrorInfo } from "../call/errors.ts";
import type { Job, StepWait, Wait } from "../call/job.ts";
import { isGroup, type StepEntry, stepId } from "./step-entry.ts";
import type { StepJournal } from "./step-journal.ts";
import { describeSteps, standingAmong, unknownAmong } from "./step-report.ts";

/** What a step waits for. */
export interface Pause {
  wait: Wait;
  details?: Omit<StepWait, "step">;
  /** The name that wakes it, which `details` may have redacted. */
  signal?: string;
  /** When it wakes by itself. */
  until?: number;
  /** What its approvers are judged by. Without it, approving is for admins. */
  approvalFacts?: string | null;
  /** The skill that is to be approved, with the digest of the records that it reaches. */
  asked?: { skill: string; layer: string; behaviour: string };
}

/** Unwinds a run that has to stop here, and that goes on later or elsewhere. No step or hook can catch it. */
export class Halt extends DispatchError {
  constructor(
    readonly job: Job,
    readonly pause?: Pause & { entry: StepEntry },
  ) {
    super("WAITING", `Job ${job.id} goes on by itself.`);
  }
}

/** What a run needs of the job system. */
export interface WorkflowHost {
  describe(): Job;
  isClosing(): boolean;
  isOwnerRemoved(): boolean;
  takeSignal(entry: StepEntry, name: string): Promise<{ body: Json } | undefined>;
}

/** One run of a job that is made of steps. The skills of steps that it calls are part of it. */
export class WorkflowRun {
  halt?: Halt;
  /** Why the step that failed could not run, if that may pass. */
  outage?: ErrorInfo;
  /** Set once the job has failed or been stopped: how. The run then only undoes its steps. */
  ending?: ErrorInfo;
  /** It only takes in the result that an admin has stated, so that this step can be undone. */
  onlyGiven = false;
  /** A step has ended in this run. */
  hasAdvanced = false;

  constructor(
    readonly journal: StepJournal,
    readonly host: WorkflowHost,
    /** Its records are those that it was called with, so an approval of the whole still holds for the parts. */
    readonly isUnchanged: boolean,
    /** It can wait or be undone. Any other is a job only because its caller asked for one. */
    readonly isDurable: boolean,
  ) {}

  get isUndoing(): boolean {
    return this.ending !== undefined;
  }

  /** The job's error, with what its steps have left. */
  failure(error = this.ending as ErrorInfo): DispatchError {
    const { entries } = this.journal;
    const hasActed = standingAmong(entries).length + unknownAmong(entries).length > 0;
    const isRefusal = ERRORS[error.code as ErrorCode]?.refusal && error.code !== "DENIED";
    const hasFailedUndo = entries.some(({ state }) => state === "undo_failed");
    const code = hasFailedUndo || (hasActed && isRefusal) ? "SKILL_ERROR" : error.code;
    const message = error.message + describeSteps(entries);
    return DispatchError.from(hasActed ? { code, message, details: error.details } : { ...error, code, message });
  }

  /** A removed client's account could only be connected by somebody else, under its name. */
  mayWaitFor(account: string): boolean {
    return !this.journal.root.input.abandonedAccounts?.includes(account) && !this.host.isOwnerRemoved();
  }

  pause(entry: StepEntry, pause: Pause): Halt {
    entry.state = "waiting";
    entry.input.pause = randomUUID();
    entry.input.needsApproval = pause.wait.state === "awaiting_approval";
    entry.input.account = "account" in pause.wait ? pause.wait.account.name : undefined;
    this.journal.put(entry);
    const job = { ...this.host.describe(), ...pause.wait, waitsAt: { step: stepId(entry) } };
    this.halt = new Halt(job, { ...pause, entry });
    return this.halt;
  }

  /** Between two steps, a service that is shutting down leaves the rest to another. */
  haltIfClosing(): void {
    if (this.halt || this.host.isClosing()) throw this.#handOver();
  }

  haltBefore(entry: StepEntry): void {
    if (this.onlyGiven && !entry.input.given && !isGroup(entry)) throw this.#handOver();
    this.haltIfClosing();
  }

  /** Comes before anything that a crash would leave in doubt. */
  async writeAhead(entry: StepEntry): Promise<void> {
    this.journal.put(entry);
    if (!(await this.journal.flush())) throw this.#handOver();
  }

  #handOver(): Halt {
    this.halt ??= new Halt({ ...this.host.describe(), state: "queued" });
    return this.halt;
  }
}

/** The step that a call is made for. A job that is made of steps has one too, for the root of its journal. */
export interface CallingStep {
  entry: StepEntry;
  /** Absent where the steps run in memory. */
  run?: WorkflowRun;
  /** Nothing runs beside it, so it may wait. */
  mayPause: boolean;
  /** It has been let in before, and now goes on. */
  isResumed?: boolean;
  /** Set once the call has been prepared. */
  effects?: Effects;
  /** The account that its job will wait for, and then call it again, if the call fails like this. */
  awaitedAccount?(error: ErrorInfo, hasActed: boolean): NeededAccount | undefined;
  /** Told the arguments that the skill's `bind` has set. */
  onBound?(shown: Json): void;
  /** Set by a skill made of steps: resolves once those that it began have recorded their endings. */
  settled?: Promise<unknown>;
}
