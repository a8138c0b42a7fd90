import type { Attempt, Call } from "../core/call/call.ts";
import type { CallResult } from "../core/call/call-result.ts";
import { DispatchError, SkillError } from "../core/call/errors.ts";
import type { Job, JobState, Question } from "../core/call/job.ts";
import { failed, hidePrivate, succeeded } from "../core/call/outcome.ts";
import { fingerprintsOf, innerBindings, isReadOnly, isSafeToRepeat } from "../core/registry/reach.ts";
import { redacted } from "../core/values/secrets.ts";
import type { JobRow } from "../store/tables.ts";
import { digest } from "../util/text.ts";
import { approvalFactsOf } from "./approvers.ts";
import type { JobParts } from "./parts.ts";
import { type JobAdmission, type JobInput, jobOf, requestDigest } from "./row.ts";
import { UnconfirmedJob } from "./table.ts";

const waitsFor = ({ id, skill, state, question }: Job) =>
  state === "awaiting_input"
    ? new DispatchError("INPUT_REQUIRED", `A person must answer job ${id} first: ${question?.question}`)
    : new DispatchError(
        "APPROVAL_REQUIRED",
        `"${skill}" has not run: a person must approve job ${id}, which then runs by itself. Do not call it again.`,
      );

/** What a call answers once it has become a job. */
export function acknowledgement(attempt: Attempt, job: Job): CallResult {
  const call = { ...attempt, job };
  return call.request.async ? succeeded(call, null) : failed(call, waitsFor(job));
}

/** Turns calls into jobs: those that ask for it, those that need approval, and those that ask a person a question. */
export class JobIntake {
  /** False where a call that needs a person is refused, so that no job is left for someone to find. */
  waitsForPeople = true;

  constructor(private readonly parts: JobParts) {}

  /** Gives the answer if there is one. Otherwise the call ends here, and runs again from its start once there is. */
  async ask(call: Call, question: Question): Promise<string> {
    const { job: running, isGranted } = call.request;
    const answer = running?.answers.shift();
    if (answer !== undefined) return answer;
    if (isGranted) throw new SkillError("A step or a nested call cannot ask a person.");
    if (running) running.question = question;
    else call.job = await this.store(call, "awaiting_input", question);
    call.lifetime.abort(waitsFor({ id: call.job?.id ?? call.id, state: "awaiting_input", question } as Job));
    throw call.lifetime.abortReason;
  }

  async store(call: Call, state: JobState, question?: Question): Promise<Job> {
    const { table, reader, targets } = this.parts;
    const { repair: isModels = false, idempotencyKey } = call.request;
    if (state !== "queued" && !this.waitsForPeople) {
      const [code, needs] = question
        ? (["INPUT_REQUIRED", "answer"] as const)
        : (["APPROVAL_REQUIRED", "approval"] as const);
      throw new DispatchError(code, `It needs a person's ${needs}.`);
    }
    targets.remember(call.layer);
    const row = this.#rowFor(call, state, question);
    const bindings = await innerBindings(call.skill, call.layer, call.origin.caller);
    if (row.request && bindings) row.request = digest(row.request + bindings);
    // A program that calls twice means it, or says otherwise by a key. A model only tries again.
    const id = await table.add(row, isModels && idempotencyKey === undefined).catch((error) => {
      if (!(error instanceof UnconfirmedJob) || idempotencyKey !== undefined) throw error;
      const message = `The database stopped answering, so job ${row.id} may or may not exist. Look it up before you try again.`;
      throw new DispatchError("INTERRUPTED", message);
    });
    // The job is an effect of whichever call made this one.
    call.effects.begin();
    // A twin is shown as it was found, even if it has been decided in the moment since.
    return id === row.id ? jobOf(row) : { ...((await reader.whole(id)) as Job), state };
  }

  #rowFor(call: Call, state: JobState, question?: Question): JobRow {
    const { store, registry, rights, settings, secrets } = this.parts;
    const { skill, layer, args, origin } = call;
    const { caller, approved } = origin;
    const { view, parent } = call.request;
    const toolIds = view === registry.scopeOf(caller).view() ? undefined : view.families.map(({ name }) => name);
    // Replicas of database format 2 expect a depth.
    const input: JobInput = { depth: 0, ...origin, args, toolIds, answers: [] };
    const admission: JobAdmission = { ...rights.admissionOf(call), isPinned: approved || undefined };
    const { fingerprint, behaviour } = fingerprintsOf(skill, layer);
    const shown = (text: string) => secrets.scrubResult(parent ? hidePrivate(parent, text, "writeOnly") : text);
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
      run_id: origin.runId ?? null,
      approval_facts: state === "awaiting_approval" ? approvalFactsOf(call) : null,
      approval_order: 0,
      owner: caller.name,
      input: JSON.stringify(input),
      shown_args: JSON.stringify(redacted(args, skill.writeOnly, shown)),
      read_only: Number(isReadOnly(skill, layer)),
      idempotent: Number(isSafeToRepeat(skill, layer)),
      state,
      process: store.process,
      attempts: 0,
      cancel_requested: 0,
      progress: null,
      question: question ? JSON.stringify(question) : null,
      decision: null,
      result: null,
      error: null,
      created_at: now,
      updated_at: now,
      expires_at: state === "queued" ? null : now + settings.approvalSeconds * 1000,
      run_at: null,
      unavailable_since: null,
    };
    return state === "queued" ? row : { ...row, request: requestDigest(row, input, question) };
  }
}
