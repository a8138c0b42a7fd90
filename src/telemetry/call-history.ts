import { parseJson } from "../util/json.ts";
import type { LoggedCall } from "./call-log.ts";
import { endsCall, isFailure } from "./outcomes.ts";
import type { RotatingFile } from "./rotating-file.ts";
import type { Stats } from "./stats.ts";

const MAX_CHILDREN = 1000;

/** A page ends after this much, however few calls matched, so that no request reads the whole log. */
const PAGE_LENGTH = 4 * 1024 * 1024;
/** Processes write in batches, so lines are only roughly in the order of their times. */
const MAX_SKEW_MS = 60_000;

export interface CallFilter extends Partial<Pick<LoggedCall, "skill" | "caller" | "outcome">> {
  /** A part of the skill's name or the caller's, or a call's id. */
  q?: string;
  since?: number;
  until?: number;
  /** One line for each call: the one that says how it ended. */
  ended?: boolean;
}

export interface CallTree {
  /** Every line about the call, newest first. A job has several. */
  lines: LoggedCall[];
  /** Nearest first. */
  parents: LoggedCall[];
  children: LoggedCall[];
}

const isJobAction = ({ event }: LoggedCall) => event !== undefined && event !== "requested";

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
    (!ended || endsCall(call)) &&
    time >= since &&
    time < until
  );
}

/** A line's start, which no other line has. */
const startOf = ({ time, id }: LoggedCall) => JSON.stringify({ time, id }).slice(0, -1);

/** Reads the call log of every process that has this data folder and this manifest. */
export class CallHistory {
  constructor(
    private readonly file: RotatingFile,
    private readonly manifest: string,
  ) {}

  /** Newest first. */
  async page(
    filter: CallFilter,
    limit: number,
    cursor?: string,
  ): Promise<{ calls: LoggedCall[]; nextCursor?: string }> {
    const { since = 0, until = Infinity } = filter;
    const calls: LoggedCall[] = [];
    let mark = cursor && Buffer.from(cursor, "base64url").toString();
    let remaining = PAGE_LENGTH;
    for await (const block of this.file.blocks()) {
      const end = mark ? block.indexOf(mark) : block.length;
      const isTooNew = Date.parse(/"time":"([^"]+)"/.exec(block)?.[1] ?? "") > until + MAX_SKEW_MS;
      if (end >= 0) mark = undefined;
      if (end < 0 || isTooNew) continue;
      for (const line of block.slice(0, end).split("\n").reverse()) {
        const call = line && (parseJson(line) as LoggedCall | undefined);
        if (!call) continue;
        if (Date.parse(call.time) < since - MAX_SKEW_MS) return { calls };
        if (this.#isOwn(call) && matches(call, filter)) calls.push(call);
        remaining -= line.length;
        if (calls.length >= limit || remaining < 0)
          return { calls, nextCursor: Buffer.from(startOf(call)).toString("base64url") };
      }
    }
    return { calls };
  }

  async stats(names: ReadonlySet<string>, since?: number): Promise<Stats> {
    return (await import("./stats.ts")).statsOf(this.#parsedBlocks(), names, since);
  }

  /** Undefined for a call that has not ended, or that the log no longer has. */
  async treeOf(id: string): Promise<CallTree | undefined> {
    const tree: CallTree = { lines: [], parents: [], children: [] };
    const children = new Map<string, LoggedCall>();
    for await (const call of this.#linesWith(id)) {
      if (call.id === id) tree.lines.push(call);
      else if (call.parentId === id && children.size < MAX_CHILDREN) children.set(call.id, call);
    }
    if (tree.lines.length === 0) return undefined;
    for (let lines = tree.lines; ; ) {
      const parentId = lines.find((line) => line.parentId)?.parentId;
      lines = parentId ? await this.#linesOf(parentId) : [];
      if (!lines[0]) return { ...tree, children: [...children.values()].reverse() };
      tree.parents.push(lines[0]);
    }
  }

  #isOwn({ manifest = this.manifest }: LoggedCall): boolean {
    return manifest === this.manifest;
  }

  async *#parsedBlocks(): AsyncIterable<LoggedCall[]> {
    for await (const block of this.file.blocks()) {
      const calls = block.split("\n").map((line) => line && (parseJson(line) as LoggedCall | undefined));
      yield calls.filter((call): call is LoggedCall => Boolean(call && this.#isOwn(call)));
    }
  }

  async #linesOf(id: string): Promise<LoggedCall[]> {
    const lines: LoggedCall[] = [];
    for await (const call of this.#linesWith(id)) if (call.id === id && !isJobAction(call)) lines.push(call);
    return lines;
  }

  /** Searches for the text first, so that most lines are never parsed. */
  async *#linesWith(text: string): AsyncIterable<LoggedCall> {
    const written = JSON.stringify(text).slice(1, -1);
    for await (const block of this.file.blocks()) {
      if (!block.includes(written)) continue;
      for (const line of block.split("\n").reverse()) {
        const call = line !== "" && line.includes(written) && (parseJson(line) as LoggedCall | undefined);
        if (call && this.#isOwn(call)) yield call;
      }
    }
  }
}
