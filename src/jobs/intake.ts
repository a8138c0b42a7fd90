import type { Call, CallAttempt } from "../core/call/call.ts";
import { DispatchError } from "../core/call/errors.ts";
import { awaitsPerson, type Job, type Wait } from "../core/call/job.ts";
import { holdsWriteOnly } from "../core/call/journal.ts";
import { cancellation } from "../core/call/lifetime.ts";
import type { RunningJob } from "../core/call/mode.ts";
import { endWaiting, succeeded, waiting } from "../core/call/outcome.ts";
import { hasPrivateProgram, hidePrivate, privateTextsOf } from "../core/call/private-texts.ts";
import type { Outcome } from "../core/call/waiting.ts";
import { fingerprintsOf, innerBindings, isReadOnly, isSafeToRepeat } from "../core/registry/reach.ts";
import { REDACTED, redacted } from "../core/values/secrets.ts";
import type { Progress } from "../core/values/types.ts";
import type { JobRow } from "../store/tables.ts";
import { type JsonObject, without } from "../util/json.ts";
import { digest } from "../util/text.ts";
import { waitForAccount } from "./account-waits.ts";
import { approvalFactsOf } from "./approvers.ts";
import { needsEncryption } from "./encryption.ts";
import type { JobParts } from "./parts.ts";
import { type JobAdmission, type JobInput, jobOf, requestDigest } from "./row.ts";
import type { JobRunner } from "./runner.ts";
import { UnconfirmedJob } from "./table.ts";
import { followFirstRun } from "./workflows/follow.ts";
import { START } from "./workflows/wakes.ts";

/** The state that a new job starts in. */
type Start = (Wait & { since?: number }) | { state: "queued" | "running" };

const NEEDS = {
  awaiting_approval: ["APPROVAL_REQUIRED", "approval"],
  awaiting_input: ["INPUT_REQUIRED", "answer"],
  awaiting_authorization: ["AUTHORIZATION_REQUIRED", "account"],
} as const;

/** The outcome of a call that has become a job. */
export const acknowledgement = (call: CallAttempt, job: Job): Outcome =>
  call.request.mode?.kind === "async" ? succeeded({ ...call, job }, null) : waiting(call, job);

/** The nearest call above that is a job, or that becomes one when this has to wait. */
function parentJobId({ request: { parent } }: Call): string | null {
  if (!parent) return null;
  if (parent.call.step?.run) return parent.call.step.run.journal.root.name as string;
  return parent.suspends || parent.call.runningJob ? parent.call.id : parentJobId(parent.call);
}

function storedArguments({ skill: { policy }, args }: Call): Pick<JobInput, "args" | "variables"> {
  const secret = policy?.secretArguments();
  return secret?.length ? { args: without(args, secret), variables: policy?.plainVariables() } : { args };
}

/** Turns calls into jobs: those that ask for it, those that need approval, and those that have to wait half way. */
export class JobIntake {
  /** False where a call that needs a person is refused, so that no job is left for someone to find. */
  waitsForPeople = true;

  constructor(
    private readonly parts: JobParts,
    private readonly runner: JobRunner,
  ) {}

  /** Ends a call's run as waiting, with its journal kept for the replay. If that cannot be stored, the call may go on. */
  suspend(call: Call, wait: Wait): Promise<never> {
    const { journal, lifetime, runningJob } = call;
    return journal.close(async (entries) => {
      if (lifetime.abortReason || lifetime.ended) return cancellation(lifetime.abortReason);
      if (holdsWriteOnly(entries)) await this.parts.store.cipher.currentKey();
      const suspended = { journal: entries, hasActed: journal.hasWrites || wait.state === "waiting" };
      const { entry, run } = call.step ?? {};
      if (entry && run && call.pausesJob) {
        entry.input.journal = entries;
        entry.isPartial ||= suspended.hasActed;
        return endWaiting(call, run.pause(entry, { wait }).job);
      }
      if (!runningJob) return endWaiting(call, await this.store(call, wait, suspended));
      // The row is changed when the run is over, since hooks still have the call.
      runningJob.suspended = suspended;
      return endWaiting(call, { ...runningJob.describe(), args: this.#shownArgs(call), ...wait });
    });
  }

  /** A call that may ask is stored only half way, which would be too late to refuse it for want of a key. */
  async requireKeyFor(call: Call): Promise<void> {
    const { store } = this.parts;
    if (store.isShared && !call.runningJob && needsEncryption(call)) await store.cipher.currentKey();
  }

  async store(call: Call, start: Start, suspended?: RunningJob["suspended"]): Promise<Job> {
    const { state } = start;
    if (awaitsPerson(start) && !this.waitsForPeople) {
      const [code, needs] = NEEDS[state as keyof typeof NEEDS];
      throw new DispatchError(code, `It needs a person's ${needs}.`);
    }
    const row = await this.#rowFor(call, start, suspended);
    const id = await this.#add(call, row);
    // A duplicate is shown as it was found, even if it has been decided in the moment since.
    return id === row.id ? jobOf(row) : { ...((await this.parts.reader.whole(id)) as Job), state };
  }

  /** For a workflow. The call ends as one that asked to be a job does, and its caller then waits for the job's first run. */
  async runNow(call: Call): Promise<Outcome> {
    const row = await this.#rowFor(call, { state: "running" });
    let id = row.id;
    const add = async () => {
      id = await this.#add(call, row);
      return id === row.id;
    };
    let isAwaited = true;
    const onProgress = (progress: Progress) => isAwaited && call.request.onProgress?.(progress);
    const { run } = await this.runner.runNow(row, add, { onProgress, isAwaited: () => isAwaited });
    const job = run ? jobOf(row) : ((await this.parts.reader.whole(id, call.origin.caller)) as Job);
    call.job = job;
    call.follow = () =>
      followFirstRun(this.parts, call, job, run ?? Promise.resolve()).finally(() => (isAwaited = false));
    return succeeded(call, null);
  }

  /** Gives the id of its job, which may be one that was waiting already. */
  async #add(call: Call, row: JobRow): Promise<string> {
    const { table, targets } = this.parts;
    const { idempotencyKey } = call.request;
    targets.remember(call.layer);
    const id = await table
      .add({ row, keyId: call.keyId }, call.mayBeRetry && idempotencyKey === undefined)
      .catch((error) => {
        if (!(error instanceof UnconfirmedJob) || idempotencyKey !== undefined) throw error;
        const message = `The database stopped answering, so job ${row.id} may or may not exist. Look it up before you try again.`;
        throw new DispatchError("INTERRUPTED", message);
      });
    // The job is an effect of whichever call made this one.
    call.effects.begin();
    return id;
  }

  #shownArgs(call: Call): JsonObject {
    const args = this.#redactedArgs(call);
    return hasPrivateProgram(call, "writeOnly") ? { ...args, code: REDACTED } : args;
  }

  #redactedArgs({ args, skill, parent }: Call): JsonObject {
    const shown = (text: string) =>
      this.parts.secrets.scrubResult(parent ? hidePrivate(parent, text, "writeOnly") : text);
    return redacted(args, skill.writeOnly, shown) as JsonObject;
  }

  async #rowFor(call: Call, start: Start, suspended?: RunningJob["suspended"]): Promise<JobRow> {
    const { store, registry, rights, settings } = this.parts;
    const { state } = start;
    const question = "question" in start ? start.question : undefined;
    const { skill, layer, origin } = call;
    const { caller, approved } = origin;
    const { view } = call.request;
    const scope = registry.scopeOf(caller);
    const isWhole = view === scope.view() || view === registry.withSaved(scope, caller).view();
    const toolIds = isWhole ? undefined : view.families.map(({ name }) => name);
    const inherited = call.parent && privateTextsOf(call.parent);
    const pause = skill.code.steps && (state === "awaiting_approval" ? START : "");
    const input: JobInput = {
      ...origin,
      ...storedArguments(call),
      toolIds,
      journal: suspended?.journal ?? [],
      inherited,
      pause,
      approverArgs:
        state === "awaiting_approval" && hasPrivateProgram(call, "writeOnly") ? this.#redactedArgs(call) : undefined,
    };
    const relation = call.request.parent?.relation;
    const isInnerWorkflow = state === "running" && (relation === "granted" || relation === "delegated");
    const admission: JobAdmission = { ...rights.admissionOf(call), isPinned: approved || skill.record.isSaved };
    const { fingerprint, behaviour } = fingerprintsOf(skill, layer);
    const now = Date.now();
    const row: JobRow = {
      id: call.id,
      manifest: settings.manifestName,
      skill: skill.record.name,
      version: skill.record.version ?? null,
      layer: layer.id,
      fingerprint,
      behaviour,
      admission: JSON.stringify(admission),
      request: null,
      parent_id: parentJobId(call),
      waits_for: "waitsFor" in start ? (start.waitsFor ?? null) : null,
      is_background: Number(relation === "started"),
      is_inner: Number(state === "waiting" || isInnerWorkflow),
      has_acted: Number(suspended?.hasActed ?? false),
      run_id: origin.runId ?? null,
      approval_facts: state === "awaiting_approval" ? approvalFactsOf(call) : null,
      approval_order: 0,
      owner: caller.name,
      is_encrypted: Number(needsEncryption(call) || holdsWriteOnly(input.journal)),
      input: JSON.stringify(input),
      shown_args: JSON.stringify(this.#shownArgs(call)),
      read_only: Number(isReadOnly(skill, layer)),
      idempotent: Number(isSafeToRepeat(skill, layer)),
      state,
      process: store.process,
      attempts: Number(state === "running"),
      cancel_requested: 0,
      progress: null,
      question: question ? JSON.stringify(question) : null,
      decision: null,
      result: null,
      error: null,
      created_at: now,
      updated_at: now,
      expires_at: awaitsPerson(start) ? now + settings.approvalSeconds * 1000 : null,
      run_at: null,
      unavailable_since: null,
      workflow_phase: state === "running" ? "steps" : "",
      ends_as: null,
      waits_at: null,
      signal: null,
      signal_id: null,
      account: null,
    };
    if ("account" in start) Object.assign(row, waitForAccount(start.account, start.since ?? now));
    // A call that has changed something is no repeat of another: its job has to go on from what it did.
    if (!(awaitsPerson(start) || state === "running") || row.has_acted) return row;
    const request = requestDigest(row, input, question);
    const bindings = await innerBindings(skill, layer, caller);
    return { ...row, request: bindings ? digest(request + bindings) : request };
  }
}
