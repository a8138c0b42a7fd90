import type { Call } from "../core/call.ts";
import type { Stage } from "../core/dispatch.ts";
import { DispatchError, SkillError } from "../core/errors.ts";
import type { Job, JobState, Question } from "../core/job.ts";
import type { Layer } from "../core/layer.ts";
import { hideWriteOnly } from "../core/outcome.ts";
import { approvalFingerprint, isSafeToRepeat, needsApproval } from "../core/reach.ts";
import { redacted } from "../core/secrets.ts";
import type { Skill } from "../core/skill.ts";
import type { CallResult } from "../core/types.ts";
import type { JobParts } from "./job-parts.ts";
import { type JobInput, jobOf } from "./job-table.ts";
import type { JobRow } from "./tables.ts";

const waitsFor = ({ id, skill, state, question }: Job) =>
  state === "awaiting_input"
    ? new DispatchError("INPUT_REQUIRED", `A person must answer job ${id} first: ${question?.question}`)
    : new DispatchError(
        "APPROVAL_REQUIRED",
        `"${skill}" has not run: an admin must approve job ${id}, which then runs by itself. Do not call it again.`,
      );

/** What a call answers once it has become a job. */
export function acknowledge(call: Call, job: Job): CallResult {
  call.job = job;
  return call.request.async ? call.succeeded(null) : call.failed(waitsFor(job));
}

/** Turns calls into jobs: those that ask for it, those that need approval, and those that ask a person a question. */
export class JobIntake implements Stage {
  /** The layers of library scopes, which only this process can find again. */
  readonly #layers = new Map<string, WeakRef<Layer>>();

  constructor(private readonly parts: JobParts) {}

  applies(call: Call): boolean {
    return call.request.async === true || this.#lacksApproval(call);
  }

  async run(call: Call): Promise<CallResult> {
    // A job that was queued before its skill came to need approval cannot become a second job of the same id.
    if (call.request.job)
      throw new DispatchError("CONFLICT", `"${call.skill.id}" has come to need approval. Call it again.`);
    return acknowledge(call, await this.#store(call, this.#lacksApproval(call) ? "awaiting_approval" : "queued"));
  }

  /** Gives the answer if there is one. Otherwise the call ends here, and runs again from its start once there is. */
  async ask(call: Call, question: Question): Promise<string> {
    const answer = call.request.job?.answers.shift();
    if (answer !== undefined) return answer;
    if (call.request.isGranted) throw new SkillError("A step or a nested call cannot ask a person.");
    if (call.request.job) call.request.job.question = question;
    else call.job = await this.#store(call, "awaiting_input", question);
    call.abort(waitsFor({ id: call.id, skill: call.skill.record.name, state: "awaiting_input", question } as Job));
    throw call.abortReason;
  }

  /** The skill that a job is for, as it is now. */
  resolve({ manifest, layer: id, skill: name, version }: JobRow): { skill: Skill; layer: Layer } | undefined {
    const { root, named } = this.parts.registry;
    const layer = id === "" ? root.layer : (named.get(id)?.layer ?? this.#layers.get(id)?.deref());
    const family = layer?.find(name);
    const skill = family?.versions.find(({ record }) => (record.version ?? null) === version);
    return manifest === this.parts.settings.manifestName && family && skill && family.layer === layer
      ? { skill, layer }
      : undefined;
  }

  #lacksApproval({ request, skill, layer }: Call): boolean {
    return !request.approved && needsApproval(skill, layer);
  }

  async #store(call: Call, state: JobState, question?: Question): Promise<Job> {
    const { store, table, registry, settings, secrets } = this.parts;
    const { skill, layer, args, request } = call;
    const { caller, threadId, routingKey, approved, view } = request;
    const toolIds = view === registry.scope(caller.scope).view() ? undefined : view.families.map(({ name }) => name);
    const input: JobInput = { args, caller, threadId, routingKey, approved, toolIds, depth: call.depth, answers: [] };
    for (const [id, held] of this.#layers) if (!held.deref()) this.#layers.delete(id);
    this.#layers.set(layer.id, new WeakRef(layer));
    const now = Date.now();
    const row: JobRow = {
      id: call.id,
      manifest: settings.manifestName,
      skill: skill.record.name,
      version: skill.record.version ?? null,
      layer: layer.id,
      fingerprint: approvalFingerprint(skill, layer),
      owner: caller.name,
      input: JSON.stringify(input),
      shown_args: JSON.stringify(
        redacted(args, skill.writeOnly, (text) =>
          secrets.scrubResult(request.parent ? hideWriteOnly(request.parent, text) : text),
        ),
      ),
      read_only: Number(isSafeToRepeat(skill, layer)),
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
    };
    await table.add(row);
    return jobOf(row);
  }
}
