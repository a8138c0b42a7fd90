import { randomUUID } from "node:crypto";
import type { ErrorInfo } from "../../core/call/errors.ts";
import { awaitsPerson, type JobState } from "../../core/call/job.ts";
import type { Origin } from "../../core/call/origin.ts";
import { toResult } from "../../core/call/waiting.ts";
import type { Layer } from "../../core/registry/layer.ts";
import { hasWriteOnlyWithin, isDurable } from "../../core/registry/workflows.ts";
import { isGroup, isPartOfUndo, stepId } from "../../core/workflow/step-entry.ts";
import { StepJournal } from "../../core/workflow/step-journal.ts";
import { standingAmong } from "../../core/workflow/step-report.ts";
import { type CallingStep, type Halt, WorkflowRun } from "../../core/workflow/workflow-run.ts";
import type { JobRow } from "../../store/tables.ts";
import { messageOf } from "../../util/text.ts";
import { waitForAccount } from "../account-waits.ts";
import { dispatchJob, originOf, type RunControl } from "../dispatch-job.ts";
import { unlessUnreadable } from "../encryption.ts";
import type { JobParts, JobPipeline } from "../parts.ts";
import { MAX_ATTEMPTS, retryFor } from "../retries.ts";
import { admissionOf, type JobHead, type JobInput, jobOfHead } from "../row.ts";
import type { Target } from "../targets.ts";
import { applyWake } from "./wakes.ts";

type Changes = Partial<JobRow>;

/** How a job ends once its steps have been undone. */
class Ending {
  constructor(
    readonly state: JobState,
    readonly error: ErrorInfo,
  ) {}

  static parse(text: string): Ending {
    const { state, error } = JSON.parse(text);
    return new Ending(state, JSON.parse(error));
  }

  get text(): string {
    return JSON.stringify({ state: this.state, error: JSON.stringify(this.error) });
  }
}

const CANCELLED = new Ending("cancelled", { code: "CANCELLED", message: "The job was cancelled." });
const NOT_NOW: Changes = { state: "queued" };

export const RESUME_ADVICE = "Nothing was undone. An admin can resume or cancel the job.";

/** One run of a job that is made of steps: it goes on from its journal, and undoes its steps if it has to. */
class WorkflowJob {
  readonly #run: WorkflowRun;
  #origin: Origin;

  constructor(
    private readonly parts: JobParts,
    private readonly pipeline: JobPipeline,
    private readonly job: JobHead,
    private readonly input: JobInput,
    private readonly target: Target,
    private readonly journal: StepJournal,
    private readonly control: RunControl,
  ) {
    // A job that was not taken in as steps was approved as a whole, as any other is.
    const isApprovedWhole = input.approved || (input.pause === undefined && job.decision !== null);
    this.#origin = { ...originOf(input), approved: isApprovedWhole && target.isUnchanged };
    const host = {
      describe: () => jobOfHead(job),
      isClosing: () => pipeline.isClosing(),
      isOwnerRemoved: () => parts.rights.isRemoved(job.owner, admissionOf(job)),
      takeSignal: parts.signals.take.bind(parts.signals, job),
    };
    this.#run = new WorkflowRun(journal, host, target.isUnchanged, isDurable(target.skill, target.layer));
  }

  async run(endsAs?: string | null): Promise<Changes> {
    const { job, input, parts } = this;
    const isCancelled = job.cancel_requested > 0 || this.control.signal.aborted;
    if (job.attempts - (input.attempts ?? 0) > MAX_ATTEMPTS && !isCancelled)
      return this.#interruption({ code: "INTERRUPTED", message: `Its run was cut off ${MAX_ATTEMPTS} times.` });
    const caller = await parts.rights.refresh(input.caller, admissionOf(job)).catch(messageOf);
    if (typeof caller !== "string") this.#origin = { ...this.#origin, caller };

    if (endsAs) return this.#undo(Ending.parse(endsAs));
    const refusal = typeof caller === "string" && new Ending("failed", { code: "FORBIDDEN", message: caller });
    const next = isCancelled ? CANCELLED : refusal || (await this.#goOn());
    return next instanceof Ending ? this.#undo(next) : next;
  }

  async #dispatch(signal?: AbortSignal) {
    const { parts, pipeline, job, input, target, control } = this;
    const step: CallingStep = { entry: this.journal.root, run: this.#run, mayPause: true };
    const request = { origin: this.#origin, signal, step, onProgress: control.onProgress };
    const { outcome, running } = await dispatchJob(parts, pipeline, { ...control, job, input, target }, request);
    await step.settled;
    return { result: toResult(outcome), hasBegun: step.settled !== undefined || running.mayHaveActed };
  }

  async #goOn(): Promise<Changes | Ending> {
    const { control, pipeline, journal } = this;
    const { result, hasBegun } = await this.#dispatch(control.signal);
    const { halt, outage } = this.#run;
    if (result.ok && !halt && journal.unknown.size === 0)
      return { state: "succeeded", result: JSON.stringify(result.result) };
    if (control.signal.aborted) return CANCELLED;
    if (halt) return this.#halted(halt);
    const error = result.ok ? { code: "INTERRUPTED", message: "A step's outcome is unknown." } : result.error;
    if (pipeline.isClosing() && (journal.unknown.size > 0 || ["CANCELLED", "OVERLOADED"].includes(error.code)))
      return this.#queued();
    const obstacle = hasBegun ? outage : error;
    // A workflow has days of work to lose. Plain steps that have changed something fail, as they do for a direct caller.
    const mayWait = !control.isAwaited?.() && (this.#run.isDurable || standingAmong(journal.entries).length === 0);
    const retry = obstacle && mayWait && this.#retryFor(obstacle);
    if (retry) return retry;
    if (journal.unknown.size > 0) return this.#interruption(error);
    return new Ending("failed", error);
  }

  #retryFor(obstacle: ErrorInfo): Changes | undefined {
    const { job, target, journal, parts } = this;
    const hasBegun = journal.root.input.kept !== undefined;
    // Each step has the whole wait for what it needs.
    const waited = this.#run.hasAdvanced ? { ...job, unavailable_since: null } : job;
    const retry = retryFor(waited, obstacle, target.isUnchanged || hasBegun, parts.settings.replicaWaitSeconds * 1000);
    return retry && { ...this.#queued(), ...retry, ...(retry.admission && { workflow_phase: "" }) };
  }

  /** For a run that ends in good order, which therefore does not count as cut off. */
  #inputWith(pause: string, asked?: JobInput["asked"]): string {
    const { input, job } = this;
    const isHandedOn = pause === input.pause;
    const approved = this.#origin.approved || undefined;
    return JSON.stringify({
      ...input,
      approved,
      pause,
      asked,
      journal: isHandedOn ? input.journal : [],
      attempts: job.attempts,
    });
  }

  #queued(): Changes {
    return { state: "queued", input: this.#inputWith(this.input.pause ?? "") };
  }

  #halted({ pause, job }: Halt): Changes {
    if (!pause) return this.#queued();
    const { wait, details, until, approvalFacts = null, entry } = pause;
    const patienceMs = this.parts.settings.approvalSeconds * 1000;
    return {
      state: wait.state,
      input: this.#inputWith(entry.input.pause as string, pause.asked),
      waits_at: JSON.stringify({ step: stepId(entry), ...details }),
      question: job.question ? JSON.stringify(job.question) : null,
      waits_for: "waitsFor" in wait ? wait.waitsFor : null,
      signal: pause.signal ?? null,
      signal_id: null,
      expires_at: awaitsPerson(wait) ? Date.now() + patienceMs : (until ?? null),
      unavailable_since: null,
      ...("account" in wait && waitForAccount(wait.account, this.job.updated_at, stepId(entry))),
      ...(this.#run.isUndoing && { cancel_requested: 0 }),
      ...(wait.state === "awaiting_approval" && { approval_facts: approvalFacts, decision: null }),
    };
  }

  #interruption({ message }: ErrorInfo): Changes {
    const [entry] = this.journal.unknown;
    if (entry) {
      entry.input.pause = randomUUID();
      this.journal.put(entry);
    }
    const failure = this.#run.failure({ code: "INTERRUPTED", message });
    return {
      state: "interrupted",
      workflow_phase: this.job.workflow_phase,
      error: JSON.stringify({ code: "INTERRUPTED", message: `${failure.message} ${RESUME_ADVICE}` }),
      input: this.#inputWith(entry?.input.pause ?? this.input.pause ?? ""),
      waits_at: entry ? JSON.stringify({ step: stepId(entry) }) : null,
    };
  }

  /** The steps that were under way will never go on. */
  #closeOpenSteps({ state }: Ending): void {
    for (const entry of this.journal.entries) {
      const { given, repeatability } = entry.input;
      if (!(given || ["running", "waiting"].includes(entry.state)) || isPartOfUndo(entry)) continue;
      const isInDoubt = entry.state === "running" && !isGroup(entry) && repeatability !== "read-only";
      entry.state = given ? "succeeded" : isInDoubt ? "interrupted" : state === "denied" ? "denied" : "cancelled";
      entry.input.given = undefined;
      entry.endedAt = Date.now();
      this.journal.put(entry);
    }
  }

  /** False if the job is no longer this run's. */
  async #beginUndoing(ending: Ending): Promise<boolean> {
    const { parts, job } = this;
    if (job.workflow_phase === "undo") return true;
    let changed: JobHead | undefined;
    await parts.store.persist(async () => {
      changed = await parts.table.change(job, { workflow_phase: "undo", ends_as: ending.text, cancel_requested: 0 });
    });
    return changed !== undefined;
  }

  async #undo(ending: Ending): Promise<Changes> {
    const { parts, job, journal, pipeline } = this;
    const run = this.#run;
    const left = () => journal.toUndo(journal.root);
    run.halt = undefined;
    if (journal.entries.some(({ input }) => input.given)) {
      run.onlyGiven = true;
      await this.#dispatch();
    }
    Object.assign(run, { ending: ending.error, halt: undefined, onlyGiven: false, outage: undefined });
    this.#closeOpenSteps(ending);
    // A later run of the undoing may have children of its own, which must go on.
    const isJustStopped = job.workflow_phase !== "undo" || job.cancel_requested > 0;
    if (job.waits_for || (run.isDurable && isJustStopped))
      await parts.store.persist(() => parts.dependencies.cancelChildren(job.id));
    if (left().length > 0) {
      if (!(await journal.flush()) || !(await this.#beginUndoing(ending))) return NOT_NOW;
      const { result } = await this.#dispatch();
      if (run.halt) return this.#halted(run.halt);
      const error = run.outage ?? (result.ok ? ending.error : result.error);
      const retry = left().length > 0 && (pipeline.isClosing() ? this.#queued() : this.#retryFor(error));
      if (retry) return retry;
      for (const entry of left()) {
        const isUndoUnknown = journal
          .within(entry)
          .some((inner) => isPartOfUndo(inner) && inner.state === "interrupted");
        journal.put(Object.assign(entry, { state: "undo_failed", error, isUndoUnknown }));
      }
    }
    const hasFailedUndo = journal.entries.some(({ state }) => state === "undo_failed");
    return { state: hasFailedUndo ? "failed" : ending.state, error: JSON.stringify(run.failure()) };
  }
}

/** Runs a job that is made of steps, and gives the change that it has come to. */
export async function runWorkflow(
  parts: JobParts,
  pipeline: JobPipeline,
  job: JobHead,
  control: RunControl,
): Promise<Changes> {
  const { steps, table, targets, keptSkills } = parts;
  const hasRunBefore = job.attempts > 1;
  const reading = Promise.all([
    control.input,
    hasRunBefore ? steps.load(job.id) : [],
    hasRunBefore ? table.wakeOf(job.id) : undefined,
  ]);
  const [input, stored = [], wake] = (await reading.catch(unlessUnreadable)) ?? [];
  if (!input || targets.obstacleTo(job)) return NOT_NOW;

  const storage = steps.storageFor(job, () => job.is_encrypted > 0 || hasWriteOnlyWithin(target.skill, target.layer));
  const journal = new StepJournal(job.id, storage, stored);
  const { kept } = journal.root.input;
  const current = targets.find(job);
  const layer = targets.layerOf(job) as Layer;
  const skill = kept ? keptSkills.restore(kept, layer.find(job.skill)) : current?.skill;
  // Before any step began, a reload has removed it or made it another kind of skill.
  if (!skill?.code.steps) return wake?.ends_as ? JSON.parse(wake.ends_as) : { ...NOT_NOW, workflow_phase: "" };
  const target = { skill, layer, isUnchanged: current?.isUnchanged ?? false };
  applyWake(journal, input, job, wake?.signal_id);

  const changes = await new WorkflowJob(parts, pipeline, job, input, target, journal, control).run(wake?.ends_as);
  return (await journal.flush()) ? { signal: null, ...changes } : NOT_NOW;
}
