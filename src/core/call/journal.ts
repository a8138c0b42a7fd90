import { within } from "../../util/async.ts";
import type { Json } from "../../util/json.ts";
import { Listeners } from "../../util/listeners.ts";
import { digest } from "../../util/text.ts";
import type { Truncation } from "../values/truncation.ts";
import { DispatchError, type ErrorInfo } from "./errors.ts";
import type { Question } from "./job.ts";

export const MAX_JOURNAL_LENGTH = 16 * 1024 * 1024;

/** How long a replay's other branches may go without a match before they are taken to have gone another way. */
const CATCH_UP_MS = 1000;

/** The key of an answer that a migration found, whose question was never stored. It goes to the next that is asked. */
export const ANY_ANSWER = "answer";

/** An answer is for its own question alone, so that a yes never goes to another. */
export const answerKey = ({ question }: Question) => `${ANY_ANSWER} ${digest(`${question}`)}`;

const CUT = "cut";

/** Something that a run does, and that a replay must not do again. */
export interface Operation {
  /** Equal for the same operation in another run. Those that share a key are matched in the order that they began. */
  key: string;
  /** For one that may change something: what a message calls it. */
  write?: string;
}

export interface Recorded {
  result?: Json;
  error?: Omit<ErrorInfo, "code"> & { name?: string; code?: string | number };
}

export type JournalEntry = Operation & Recorded & { holdsWriteOnly?: true };

export const holdsWriteOnly = (entries: JournalEntry[] = []): boolean => entries.some((entry) => entry.holdsWriteOnly);

/**
 * What a call has done. It is kept in memory while the call runs, and stored with the job if the call has to wait. The
 * job later runs from its start, and each operation that has an entry gets its recorded ending.
 */
export class Journal {
  /** Set while the call is being suspended, and for good once it is. It rejects with the reason. */
  closed?: Promise<never>;
  /** Set once a replay has gone another way than the run before it. Nothing more may be done. */
  divergence?: DispatchError;
  hasWrites = false;
  /** What was cut short in the results that the call has been given, in any of its runs. */
  readonly cuts = new Set<Truncation["of"]>();
  /** The names of this run's steps. */
  readonly stepNames = new Set<string>();
  /** As JSON, so that a handler cannot change a result that it was given. Undefined once they are past the limit. */
  #entries?: (string | undefined)[] = [];
  #length = 0;
  #count = 0;
  /** The entries of earlier runs that this run has not come to, by key and with the next one last. */
  readonly #unmatched = new Map<string, JournalEntry[]>();
  readonly #unmatchedWrites = new Set<JournalEntry>();
  readonly #underWay = new Map<number, Operation>();
  readonly #matches = new Listeners<true>();
  #onSettled?: () => void;

  constructor(earlier: JournalEntry[] = []) {
    for (const entry of earlier) {
      this.add(entry);
      if (entry.write) this.#unmatchedWrites.add(entry);
    }
    for (const entry of earlier.toReversed()) {
      const sameKey = this.#unmatched.get(entry.key) ?? [];
      sameKey.push(entry);
      this.#unmatched.set(entry.key, sameKey);
    }
  }

  /** The first write of an earlier run that this run has not come to. */
  get unmatchedWrite(): string | undefined {
    return this.#unmatchedWrites.values().next().value?.write;
  }

  /** All that earlier runs made under this key, in order. */
  matchAll(key: string): JournalEntry[] {
    const entries: JournalEntry[] = [];
    for (let entry = this.match(key); entry; entry = this.match(key)) entries.push(entry);
    return entries;
  }

  /** The next entry that an earlier run made under this key. */
  match(key: string): JournalEntry | undefined {
    const entry = this.#unmatched.get(key)?.pop();
    if (!entry) return undefined;
    this.#unmatchedWrites.delete(entry);
    this.#matches.emit(true);
    return entry;
  }

  /** For work that goes on from where it waited, and so does not come to its earlier operations again. */
  skipOperations(): void {
    for (const key of this.#unmatched.keys()) if (!key.startsWith(ANY_ANSWER)) this.#unmatched.delete(key);
    this.#unmatchedWrites.clear();
  }

  /** The answers whose questions this run has not asked. */
  get unmatchedAnswers(): number {
    return [...this.#unmatched].reduce((sum, [key, { length }]) => sum + (key.startsWith(ANY_ANSWER) ? length : 0), 0);
  }

  /** Branches that run side by side come to their entries in any order, so one that is ahead waits while others match. */
  async catchUp(isBehind: () => boolean): Promise<void> {
    while (isBehind() && (await within(CATCH_UP_MS, this.#matches.next())));
  }

  /** Gives the operation's position, for `end`. */
  begin(operation: Operation): number {
    this.#underWay.set(this.#count, operation);
    return this.#count++;
  }

  /** With no ending, the operation is left for a replay to do again. */
  end(position: number, ending?: Recorded & Partial<Operation>): void {
    const operation = this.#underWay.get(position);
    this.#underWay.delete(position);
    if (operation && ending) this.#record(position, { ...operation, ...ending });
    if (this.#underWay.size === 0) this.#onSettled?.();
  }

  add(entry: JournalEntry): void {
    this.#record(this.#count++, entry);
  }

  /** It has an entry of its own, since a replay skips the calls inside a step, and those of a tool that was kept open. */
  noteCut({ of }: Truncation): void {
    if (!this.cuts.has(of)) this.add({ key: CUT, result: of });
  }

  /** Lets no operation begin, waits for those under way, and hands over the entries. If `suspend` fails, it opens again. */
  close(suspend: (entries: JournalEntry[]) => Promise<DispatchError>): Promise<never> {
    this.closed ??= this.#settled()
      .then(() => suspend(this.#read()))
      .then(
        (reason) => Promise.reject(reason),
        (error) => {
          this.closed = undefined;
          throw error;
        },
      );
    return this.closed;
  }

  #record(position: number, entry: JournalEntry): void {
    this.hasWrites ||= entry.write !== undefined;
    if (entry.key === CUT) this.cuts.add(entry.result as Truncation["of"]);
    if (!this.#entries) return;
    const text = JSON.stringify(entry);
    this.#entries[position] = text;
    this.#length += text.length;
    // Most calls never wait, so passing the limit is an error only for one that does.
    if (this.#length > MAX_JOURNAL_LENGTH) this.#entries = undefined;
  }

  async #settled(): Promise<void> {
    if (this.#underWay.size === 0) return;
    await new Promise<void>((resolve) => {
      this.#onSettled = resolve;
    });
  }

  #read(): JournalEntry[] {
    if (this.#entries) return this.#entries.flatMap((text) => (text ? JSON.parse(text) : []));
    const message = `The call cannot wait: the results of its calls and steps are over ${MAX_JOURNAL_LENGTH} characters. Do large reads inside a ctx.step that returns less.`;
    throw new DispatchError("TOO_LARGE", message);
  }
}
