import type { Json, JsonObject } from "../../util/json.ts";
import type { Progress } from "../values/types.ts";
import type { NeededAccount } from "./account.ts";
import type { ErrorInfo } from "./errors.ts";
import type { StepState } from "./step-state.ts";

export const AWAITING_PERSON_STATES = ["awaiting_approval", "awaiting_input", "awaiting_authorization"] as const;
/** In these a job is only a row: it holds no slot, timer or connection. */
export const WAITING_STATES = [...AWAITING_PERSON_STATES, "waiting"] as const;
export const OPEN_STATES = [...WAITING_STATES, "queued", "running"] as const;
export const JOB_STATES = [
  ...OPEN_STATES,
  "succeeded",
  "failed",
  "denied",
  "expired",
  "cancelled",
  "interrupted",
] as const;
export type JobState = (typeof JOB_STATES)[number];

/** What an MCP tool asks of a person. `schema` describes a flat object. */
export interface Form {
  message: string;
  schema: JsonObject;
}

export interface Question {
  question: string;
  options?: string[];
  /** The form that this question begins. Its values, as a JSON object, answer all of it. */
  form?: Form;
  /** A tool keeps its call open for the answer, which only one process can give it. */
  isHeld?: true;
}

/** What a job waits for. */
export type Wait =
  | { state: "awaiting_approval" }
  | { state: "awaiting_input"; question: Question }
  | { state: "awaiting_authorization"; account: NeededAccount }
  | { state: "waiting"; waitsFor?: string };

export interface Decision {
  approved: boolean;
  by: string;
  at: string;
  reason?: string;
}

export type { StepState };

/** One step of a job that is made of steps. */
export interface JobStep {
  /** `a/b` for a step inside the skill that step `a` calls, and `a[2]` for an item. */
  id: string;
  state: StepState;
  startedAt?: string;
  endedAt?: string;
  tries?: number;
  /** For an `each`: how many items it has. */
  items?: number;
  decision?: Decision;
  /** These three are for admins only, since the skill's author may have kept them from the caller. */
  skill?: string;
  /** For an `each`, its items. */
  args?: Json;
  result?: Json;
  error?: ErrorInfo;
  /** Its arguments or its result are left out for their size. */
  clipped?: true;
}

/** The step at which a job waits. */
export interface StepWait {
  step: string;
  signal?: string;
  /** For approvers and admins only: the call that needs approval, or what an `approval` step shows. */
  skill?: string;
  args?: JsonObject;
  show?: Json;
}

/** A call that is stored, and runs later. */
export interface Job {
  /** Also the `callId` of its call. */
  id: string;
  skill: string;
  version?: string;
  caller: string;
  /** The job whose handler or agent made this call. */
  parentId?: string;
  /** Less the `writeOnly` values. Absent if `clipped` for their size. */
  args: JsonObject;
  /** An open set: expect more states in later releases. */
  state: JobState | (string & {});
  progress?: Progress;
  question?: Question;
  /** While it is `awaiting_authorization`: what its owner has to connect. */
  account?: NeededAccount;
  /** While it is `waiting`: the id of the job that has to end first. */
  waitsFor?: string;
  waitsAt?: StepWait;
  /** It has failed or been stopped, and ends once its steps are undone. */
  isUndoing?: true;
  /** While it is `awaiting_approval`: whether whoever reads it can approve it. */
  mayApprove?: boolean;
  /** Nobody can, since its skill has changed. */
  isOutdated?: true;
  decision?: Decision;
  /** Only where a job made of steps is read by its id. */
  steps?: JobStep[];
  result?: Json;
  error?: ErrorInfo;
  /** In a list or an event: a value over 256 kB is left out. Read the job by its id for all of it. */
  clipped?: true;
  createdAt: string;
  updatedAt: string;
  expiresAt?: string;
}

/** A decision in its maker's history. */
export interface PastDecision extends Decision {
  id: string;
  /** For a workflow's step: what it put to its approver. */
  asked?: StepWait;
  /** `asked` is left out for its size. */
  clipped?: true;
  /** As it is now. */
  job: Job;
}

export const hasEnded = ({ state }: Pick<Job, "state">): boolean => !(OPEN_STATES as readonly string[]).includes(state);
export const awaitsPerson = ({ state }: Pick<Job, "state">): boolean =>
  (AWAITING_PERSON_STATES as readonly string[]).includes(state);
export const isSuspended = ({ state }: Pick<Job, "state">): boolean =>
  (WAITING_STATES as readonly string[]).includes(state);

export const JOB_ACTIONS = ["approved", "denied", "answered", "expired", "cancelled", "resumed"] as const;

/** What a person, a deadline or a reload did to a job. */
export interface JobAction {
  event: (typeof JOB_ACTIONS)[number];
  /** Absent where the service did it. */
  by?: string;
  reason?: string;
}

/** A failure of a job that no call of it was there to report. */
export interface JobFailure {
  error: ErrorInfo;
}

export type JobAuditEvent = (JobAction | JobFailure) & Pick<Job, "id" | "skill" | "version" | "caller" | "state">;

/** A job as one of its runs leaves it. If it has ended, `outcome` is how, as the call log says it. */
export type RunEnd = Pick<Job, "id" | "skill" | "version" | "caller" | "state"> & { outcome: string };
