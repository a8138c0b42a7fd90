import { Call, type CallAttempt } from "../core/call/call.ts";
import type { ErrorInfo } from "../core/call/errors.ts";
import type { FinishedCall } from "../core/call/finished-call.ts";
import { outcomeName } from "../core/call/finished-call.ts";
import { hasEnded, type JobAction, type JobAuditEvent, type RunEnd } from "../core/call/job.ts";
import { runningJobIn } from "../core/call/mode.ts";
import { hasPrivateProgram, hidePrivate } from "../core/call/private-texts.ts";
import { programWords, takesProgram } from "../core/registry/private-in-program.ts";
import { unloggedWithin } from "../core/registry/reach.ts";
import { encodedForms, REDACTED, replaceAll, type Secrets, stringsUnder } from "../core/values/secrets.ts";
import type { Repair } from "../schema/repair.ts";
import { summarize } from "../schema/violations.ts";
import type { Json, JsonObject } from "../util/json.ts";
import { clip, head } from "../util/text.ts";
import type { RotatingFile } from "./rotating-file.ts";

export interface LoggedCall {
  time: string;
  id: string;
  parentId?: string;
  skill: string;
  version?: string;
  caller: string;
  args?: Json;
  durationMs: number;
  outcome: string;
  error?: string;
  /** What was mended in a model's arguments. `args` has them as they were afterwards. */
  repairs?: Repair[];
  /** Set on a request for approval, and on each action on a job. */
  event?: "requested" | JobAction["event"];
  by?: string;
  reason?: string;
  /** The job was cancelled while it ran. */
  running?: true;
  /** This line says how the call ended. Earlier releases wrote neither this nor `manifest`. */
  ended?: boolean;
  manifest?: string;
}

const MAX_TEXT_LENGTH = 256;
const MAX_CAUSE_LENGTH = 4000;
const MAX_REPAIRS = 20;
const MAX_ARGS_LENGTH = 2048;
const SECRET_KEY = /password|passwd|secret|token$|api.?key|private.?key|authorization|cookie|密码|密钥/i;

const roundedMs = (ms: number) => Math.round(ms * 100) / 100;

/** False where a job stands for the call, or will make it again. */
function isOver({ call, result }: FinishedCall): boolean {
  if (result.job) return call instanceof Call && call.waiting?.stop !== undefined;
  const { step } = call.request;
  return result.ok || !step?.awaitedAccount?.(result.error, step.effects?.arePossible ?? false);
}

function isPrivateProgram(call: CallAttempt): boolean {
  const { skill, args } = call;
  if (!skill || !args || !takesProgram(skill)) return false;
  return programWords(skill, args).some((word) => SECRET_KEY.test(word)) || hasPrivateProgram(call, "unlogged");
}

/** One JSON line for each call, and for each action on a job. */
export class CallLog {
  #clock = { at: 0, text: "" };
  /** By job, the line of its run, until it is known whether the job ends with that run. */
  readonly #held = new Map<string, LoggedCall>();

  constructor(
    private readonly file: RotatingFile,
    private readonly secrets: Secrets,
    private readonly manifest: string,
  ) {}

  readonly record = (finished: FinishedCall): void => {
    const { call, result, durationMs } = finished;
    const entry: LoggedCall = {
      time: "",
      id: call.id,
      parentId: call.request.parent?.call.id,
      skill: call.skill ? result.skill : this.secrets.scrub(result.skill),
      version: result.version,
      caller: call.request.origin.caller.name,
      args: call.args && this.#loggable(call.args, call, { remaining: MAX_ARGS_LENGTH }),
      durationMs: roundedMs(durationMs),
      outcome: outcomeName(finished),
      error: result.ok ? undefined : this.#causeOf(result.error, call),
    };
    if (isPrivateProgram(call)) {
      entry.args = { code: REDACTED };
      // A program's error quotes its line.
      entry.error &&= REDACTED;
    }
    // A job that this call only joined has its repairs on its own first line.
    const isRepeat = result.job !== undefined && result.job.id !== call.id && !isOver(finished);
    if (result.repairs && !isRepeat)
      entry.repairs = result.repairs.slice(0, MAX_REPAIRS).map((each) => this.#loggableRepair(each, call));
    if (call.job?.state === "awaiting_approval" && call.job.id === call.id) entry.event = "requested";
    if (runningJobIn(call.request)) this.#hold(entry);
    else this.#write(entry, isOver(finished));
  };

  /** A job may end without a call, or otherwise than its call did, as when a workflow is denied and undone. */
  readonly recordRunEnd = ({ id, skill, version, caller, state, outcome }: RunEnd): void => {
    const held = this.#held.get(id);
    this.#held.delete(id);
    if (hasEnded({ state })) {
      const line = held ?? { time: "", id, skill, version, caller, durationMs: 0 };
      this.#write({ ...line, outcome, error: outcome === state ? undefined : held?.error }, true);
    } else if (held) this.#write(held, false);
  };

  readonly recordJobEvent = ({ id, skill, version, caller, state, ...act }: JobAuditEvent): void => {
    const outcome =
      "error" in act
        ? { outcome: act.error.code, error: this.secrets.scrub(act.error.message) }
        : { outcome: act.event, event: act.event, by: act.by, reason: act.reason && this.secrets.scrub(act.reason) };
    const entry: LoggedCall = {
      time: "",
      id,
      skill,
      version,
      caller,
      durationMs: 0,
      ...outcome,
      running: state === "running" || undefined,
    };
    this.#write(entry, hasEnded({ state }));
  };

  /** For the runs that a shutdown does not wait for. */
  close(): void {
    for (const entry of this.#held.values()) this.#write(entry, false);
    this.#held.clear();
  }

  /** A workflow's run makes a second call to undo its steps, and has one line for both. */
  #hold(entry: LoggedCall): void {
    const earlierMs = this.#held.get(entry.id)?.durationMs ?? 0;
    this.#held.set(entry.id, { ...entry, durationMs: roundedMs(earlierMs + entry.durationMs) });
  }

  /** Completes the line in place, since a copy is a noticeable part of a trivial call's cost. */
  #write(line: LoggedCall, ended: boolean): void {
    line.time = this.#now();
    line.ended = ended;
    line.manifest = this.manifest;
    this.file.append(`${JSON.stringify(line)}\n`);
  }

  /** Violations quote the arguments, which are logged with more care, so what they quote is left out. */
  #causeOf({ message, details }: ErrorInfo, call: CallAttempt): string {
    const cause =
      details && summarize(details.map((each) => ({ ...each, message: each.message.replace(/,? got .*/s, "") })));
    const hidden = encodedForms(stringsUnder(call.args ?? {}, { has: (key) => SECRET_KEY.test(key) }));
    return clip(this.secrets.scrub(replaceAll(hidePrivate(call, cause ?? message), hidden)), MAX_CAUSE_LENGTH);
  }

  /** A path is made of keys, which the caller chose. */
  #loggableRepair({ path, message }: Repair, call: CallAttempt): Repair {
    return { path: clip(this.secrets.scrub(hidePrivate(call, path)), MAX_TEXT_LENGTH), message };
  }

  /** Cached per millisecond, since formatting a date is a noticeable part of a trivial call's cost. */
  #now(): string {
    const at = Date.now();
    if (at !== this.#clock.at) this.#clock = { at, text: new Date(at).toISOString() };
    return this.#clock.text;
  }

  #loggable(value: Json, call: CallAttempt, budget: { remaining: number }): Json {
    const isNested = call.request.parent !== undefined || runningJobIn(call.request)?.inherited !== undefined;
    if (typeof value === "string") {
      const text = this.secrets.scrub(isNested ? hidePrivate(call, value) : value);
      budget.remaining -= Math.min(text.length, MAX_TEXT_LENGTH);
      return text.length > MAX_TEXT_LENGTH ? `${head(text, MAX_TEXT_LENGTH)}… (${text.length} characters)` : text;
    }
    if (isNested && typeof value === "number" && hidePrivate(call, `${value}`) === REDACTED) return REDACTED;
    if (typeof value !== "object" || value === null) return value;
    const unlogged = call.skill && call.layer && unloggedWithin(call.skill, call.layer);
    const copy: JsonObject = {};
    for (const key in value) {
      budget.remaining -= key.length + 8;
      if (budget.remaining < 0) {
        copy["…"] = "…";
        break;
      }
      const isHidden = unlogged?.has(key) || SECRET_KEY.test(key);
      copy[key] = isHidden ? REDACTED : this.#loggable((value as JsonObject)[key] as Json, call, budget);
    }
    return Array.isArray(value) ? Object.values(copy) : copy;
  }
}
