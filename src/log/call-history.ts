import { JOB_ACTS } from "../core/job.ts";
import { parseJson } from "../util/json.ts";
import type { LoggedCall } from "./call-log.ts";
import type { RotatingFile } from "./rotating-file.ts";

const MAX_CHILDREN = 1000;

export type CallFilter = Partial<Pick<LoggedCall, "skill" | "caller" | "outcome">>;

export interface CallFamily {
  /** Every line about the call, newest first. A job has several. */
  lines: LoggedCall[];
  /** Nearest first. */
  parents: LoggedCall[];
  children: LoggedCall[];
}

const isFailure = ({ outcome }: LoggedCall) => !["ok", "accepted", ...JOB_ACTS].includes(outcome);
const isAct = ({ event }: LoggedCall) => event !== undefined && event !== "requested";

/** Reads the call log of every process that shares the data folder. */
export class CallHistory {
  constructor(private readonly file: RotatingFile) {}

  /** Newest first. */
  async recent({ skill, caller, outcome }: CallFilter, limit: number): Promise<LoggedCall[]> {
    const matches = (call: LoggedCall) =>
      (!skill || call.skill === skill) &&
      (!caller || call.caller === caller) &&
      (!outcome || call.outcome === outcome || (outcome === "error" && isFailure(call)));
    const calls: LoggedCall[] = [];
    for await (const call of this.#linesWith(skill ?? "")) if (matches(call) && calls.push(call) >= limit) break;
    return calls;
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
