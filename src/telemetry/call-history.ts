import { JOB_ACTS } from "../core/call/job.ts";
import { WAITING_CODES } from "../core/call/waiting.ts";
import { parseJson } from "../util/json.ts";
import type { LoggedCall } from "./call-log.ts";
import type { RotatingFile } from "./rotating-file.ts";

const MAX_CHILDREN = 1000;

/** A page ends after this much, however few calls matched, so that no request reads the whole log. */
const PAGE_LENGTH = 4 * 1024 * 1024;
/** Processes write in batches, so lines are only roughly in the order of their times. */
const DISORDER_MS = 60_000;

export interface CallFilter extends Partial<Pick<LoggedCall, "skill" | "caller" | "outcome">> {
  /** A part of the skill's name or the caller's, or a call's id. */
  q?: string;
  since?: number;
  until?: number;
  /** One line for each call: the one that says how it ended. */
  ended?: boolean;
}

export interface CallFamily {
  /** Every line about the call, newest first. A job has several. */
  lines: LoggedCall[];
  /** Nearest first. */
  parents: LoggedCall[];
  children: LoggedCall[];
}

/** Outcomes after which the call gets another line. */
const ON_THE_WAY = ["accepted", "approved", "answered", ...WAITING_CODES];

const isOnTheWay = ({ outcome, running }: LoggedCall) => running === true || ON_THE_WAY.includes(outcome);
const isFailure = (call: LoggedCall) => !isOnTheWay(call) && !["ok", ...JOB_ACTS].includes(call.outcome);
const isAct = ({ event }: LoggedCall) => event !== undefined && event !== "requested";

function matches(
  call: LoggedCall,
  { skill, caller, outcome, q, since = 0, until = Infinity, ended }: CallFilter,
): boolean {
  const time = Date.parse(call.time);
  return (
    (!skill || call.skill === skill) &&
    (!caller || call.caller === caller) &&
    (!outcome || call.outcome === outcome || (outcome === "error" && isFailure(call))) &&
    (!q || call.id === q || `${call.skill} ${call.caller}`.toLowerCase().includes(q.toLowerCase())) &&
    (!ended || !isOnTheWay(call)) &&
    time >= since &&
    time < until
  );
}

/** A line's start, which no other line has. */
const startOf = ({ time, id }: LoggedCall) => JSON.stringify({ time, id }).slice(0, -1);

/** Reads the call log of every process that shares the data folder. */
export class CallHistory {
  constructor(private readonly file: RotatingFile) {}

  /** Newest first. */
  async page(
    filter: CallFilter,
    limit: number,
    cursor?: string,
  ): Promise<{ calls: LoggedCall[]; nextCursor?: string }> {
    const { since = 0, until = Infinity } = filter;
    const calls: LoggedCall[] = [];
    let mark = cursor && Buffer.from(cursor, "base64url").toString();
    let room = PAGE_LENGTH;
    for await (const block of this.file.blocks()) {
      const end = mark ? block.indexOf(mark) : block.length;
      const isTooNew = Date.parse(/"time":"([^"]+)"/.exec(block)?.[1] ?? "") > until + DISORDER_MS;
      if (end >= 0) mark = undefined;
      if (end < 0 || isTooNew) continue;
      for (const line of block.slice(0, end).split("\n").reverse()) {
        const call = line && (parseJson(line) as LoggedCall | undefined);
        if (!call) continue;
        if (Date.parse(call.time) < since - DISORDER_MS) return { calls };
        if (matches(call, filter)) calls.push(call);
        room -= line.length;
        if (calls.length >= limit || room < 0)
          return { calls, nextCursor: Buffer.from(startOf(call)).toString("base64url") };
      }
    }
    return { calls };
  }

  /** Undefined for a call that has not ended, or that the log no longer has. */
  async familyOf(id: string): Promise<CallFamily | undefined> {
    const family: CallFamily = { lines: [], parents: [], children: [] };
    const children = new Map<string, LoggedCall>();
    for await (const call of this.#linesWith(id)) {
      if (call.id === id) family.lines.push(call);
      else if (call.parentId === id && children.size < MAX_CHILDREN) children.set(call.id, call);
    }
    if (family.lines.length === 0) return undefined;
    for (let lines = family.lines; ; ) {
      const parentId = lines.find((line) => line.parentId)?.parentId;
      lines = parentId ? await this.#linesOf(parentId) : [];
      if (!lines[0]) return { ...family, children: [...children.values()].reverse() };
      family.parents.push(lines[0]);
    }
  }

  async #linesOf(id: string): Promise<LoggedCall[]> {
    const lines: LoggedCall[] = [];
    for await (const call of this.#linesWith(id)) if (call.id === id && !isAct(call)) lines.push(call);
    return lines;
  }

  /** Looking for a text first spares most lines their parsing. */
  async *#linesWith(text: string): AsyncIterable<LoggedCall> {
    const written = JSON.stringify(text).slice(1, -1);
    for await (const block of this.file.blocks()) {
      if (!block.includes(written)) continue;
      for (const line of block.split("\n").reverse()) {
        const call = line !== "" && line.includes(written) && (parseJson(line) as LoggedCall | undefined);
        if (call) yield call;
      }
    }
  }
}
