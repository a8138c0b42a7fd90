import type { Admission } from "../core/call/admission.ts";
import { ERRORS, type ErrorCode, type ErrorInfo } from "../core/call/errors.ts";
import {
  hasEnded,
  isSuspended,
  type Job,
  type JobAction,
  type JobState,
  type Question,
  type StepWait,
} from "../core/call/job.ts";
import type { JournalEntry } from "../core/call/journal.ts";
import type { PrivateTexts } from "../core/call/mode.ts";
import { type Caller, claimsDigest, type Origin } from "../core/call/origin.ts";
import { REDACTED } from "../core/values/secrets.ts";
import type { Pause } from "../core/workflow/workflow-run.ts";
import type { JobRow } from "../store/tables.ts";
import { canonicalJson, defined, type JsonObject } from "../util/json.ts";
import { digest } from "../util/text.ts";

/** What a job needs in order to run. */
export interface JobInput extends Origin {
  /** Without those that are bound to a secret, which each run binds again. */
  args: JsonObject;
  /** For a program that nobody else is shown, since it may hold a `writeOnly` value. It cannot be approved unread. */
  approverArgs?: JsonObject;
  /** The variables that are no secrets, as they were when those were first bound. */
  variables?: Record<string, string>;
  /** The caller's view, where that was narrower than its scope. */
  toolIds?: string[];
  journal: JournalEntry[];
  /** The private values of the calls that it was nested in. */
  inherited?: PrivateTexts;
  /** For a job that is made of steps: the name of the wait that `journal` is for. */
  pause?: string;
  asked?: Pause["asked"];
  /** For the same: how many of its runs there had been when one last ended in good order. */
  attempts?: number;
}

export interface JobAdmission extends Admission {
  /** Only a process whose records behave as those that took the job in may run it. */
  isPinned?: boolean;
}

/** The small columns. The others may each hold megabytes, so they are read only where they are needed. */
export const HEAD = [
  "id",
  "manifest",
  "skill",
  "version",
  "layer",
  "fingerprint",
  "behaviour",
  "admission",
  "owner",
  "parent_id",
  "run_id",
  "waits_for",
  "has_acted",
  "is_inner",
  "is_encrypted",
  "read_only",
  "idempotent",
  "state",
  "process",
  "attempts",
  "cancel_requested",
  "decision",
  "created_at",
  "updated_at",
  "expires_at",
  "run_at",
  "unavailable_since",
  "workflow_phase",
] as const;

export type JobHead = Pick<JobRow, (typeof HEAD)[number]>;

/** The values that callers see, and that may be large. */
export type JobValues = Record<"shown_args" | "progress" | "question" | "waits_at" | "result" | "error", string | null>;

const NO_VALUES: JobValues = {
  shown_args: null,
  progress: null,
  question: null,
  waits_at: null,
  result: null,
  error: null,
};

const parsed = (text: string | null) => (text === null ? undefined : JSON.parse(text));
const time = (ms: number) => new Date(ms).toISOString();

export const admissionOf = ({ admission }: Pick<JobRow, "admission">): JobAdmission => JSON.parse(admission);

/** However a job ends after a wait, its error must not say that nothing was done if something was. */
function errorOf({ error, has_acted }: JobHead & JobValues): ErrorInfo | undefined {
  const info: ErrorInfo | undefined = parsed(error);
  if (!info || !has_acted) return info;
  const code = ERRORS[info.code as ErrorCode]?.refusal ? "SKILL_ERROR" : info.code;
  return {
    ...info,
    code,
    message: `The job may have done part of its work before it waited, and that stands. As for the rest: ${info.message}`,
  };
}

/** What an inner agent is told and answers is for the agent that called it, whose hooks may mask that. */
const masked = ({ result, error, progress: _, ...job }: Job): Job =>
  defined({
    ...job,
    args: {},
    result: result === undefined ? undefined : REDACTED,
    error: error && { code: error.code, message: REDACTED },
  });

/** Who asks. With `seesOwnOnly`, what they may approve is left out. Only the call that waits for a job `seesInner`. */
export type Viewer = Caller & { seesOwnOnly?: boolean; seesInner?: boolean };

/** A caller who sees its own jobs alone, even if it is an admin or an approver. */
export const asOwner = (caller: Caller): Viewer => ({ ...caller, admin: false, seesOwnOnly: true });

/** Whether someone who may see a job sees it as an admin or an approver, and not only as its owner. */
export const overseesJob = (viewer: Viewer | undefined, { owner }: Pick<JobHead, "owner">): boolean =>
  viewer !== undefined && (viewer.admin || viewer.name !== owner);

/** What a step puts to its approver comes of skills that the job's owner may be unable to call. */
function waitOf(row: JobHead & JobValues, viewer?: Viewer): StepWait | undefined {
  const wait: StepWait | undefined = isSuspended(row) || isResumable(row) ? parsed(row.waits_at) : undefined;
  if (wait?.step === undefined) return undefined;
  const { step, signal, skill, args, show } = wait;
  return defined(overseesJob(viewer, row) ? { step, signal, skill, args, show } : { step, signal });
}

export const withoutStepDetails = (job: Job): Job =>
  job.waitsAt ? { ...job, waitsAt: defined({ step: job.waitsAt.step, signal: job.waitsAt.signal }) } : job;

const accountOf = ({ state, waits_at }: JobHead & JobValues): Job["account"] =>
  state === "awaiting_authorization" ? parsed(waits_at)?.account : undefined;

export function jobOf(row: JobHead & JobValues, viewer?: Viewer): Job {
  return row.is_inner && !viewer?.seesInner ? masked(unmasked(row, viewer)) : unmasked(row, viewer);
}

/** Without its arguments, its result and the other values that may be large. */
export const jobOfHead = (head: JobHead): Job => jobOf({ ...head, ...NO_VALUES });

export const isResumable = ({ state, workflow_phase }: JobHead): boolean =>
  state === "interrupted" && workflow_phase !== "";

const unmasked = (row: JobHead & JobValues, viewer?: Viewer): Job =>
  defined({
    id: row.id,
    skill: row.skill,
    version: row.version ?? undefined,
    caller: row.owner,
    parentId: row.parent_id ?? undefined,
    args: parsed(row.shown_args),
    state: row.state,
    progress: parsed(row.progress),
    question: parsed(row.question),
    account: accountOf(row),
    waitsFor: (row.state === "waiting" && row.waits_for) || undefined,
    waitsAt: waitOf(row, viewer),
    isUndoing: (row.workflow_phase === "undo" && !hasEnded(row)) || undefined,
    decision: parsed(row.decision),
    result: parsed(row.result),
    error: errorOf(row),
    createdAt: time(row.created_at),
    updatedAt: time(row.updated_at),
    expiresAt: row.expires_at === null ? undefined : time(row.expires_at),
  });

export const ending = (state: JobState, code: ErrorCode, message: string): Partial<JobRow> => ({
  state,
  error: JSON.stringify({ code, message }),
});

/** For a job that is not running. */
export function cancellationOf({ state, has_acted, workflow_phase }: JobHead): Partial<JobRow> {
  if (workflow_phase) return ending("cancelled", "CANCELLED", "The job was cancelled.");
  const when = has_acted || state === "awaiting_input" ? "while it waited" : "before it ran";
  return ending("cancelled", "CANCELLED", `The job was cancelled ${when}.`);
}

/** The same for a repeat of a call that waits for a person. The same question in another thread is another question. */
export function requestDigest(
  job: JobHead,
  { args, variables, caller, threadId }: JobInput,
  question?: Question,
): string {
  const asked = question && { question, threadId };
  const boundFrom = [claimsDigest(caller), variables].filter(Boolean);
  return digest(canonicalJson([job.manifest, job.owner, job.layer, job.behaviour, args, asked, ...boundFrom]));
}

/** The change and the act, for a job that no person came to in time. */
export function expiry({ state }: Pick<JobRow, "state">): [Partial<JobRow>, JobAction] {
  const awaited = { awaiting_input: "answered", awaiting_authorization: "connected the account" }[state as string];
  const reason = `Nobody ${awaited ?? "decided"} in time, so the call did not go on.`;
  return [ending("expired", "DENIED", reason), { event: "expired", reason }];
}

export const INTERRUPTED =
  "The service stopped while this was running, so its outcome is unknown. Check before you try again.";
