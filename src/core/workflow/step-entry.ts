import { hash } from "node:crypto";
import type { Json } from "../../util/json.ts";
import type { ErrorInfo } from "../call/errors.ts";
import type { Decision, StepState } from "../call/job.ts";
import type { JournalEntry } from "../call/journal.ts";
import type { Caller } from "../call/origin.ts";
import type { Truncation } from "../values/truncation.ts";
import type { SkillFields } from "../values/types.ts";

/** A skill made of steps, as it was when its first step began. */
export interface KeptSkill {
  record: SkillFields;
  root: string;
  fingerprint: string;
}

/** What a second run of a skill would do: nothing at all, no more than the first, or the same again. */
export type Repeatability = "read-only" | "idempotent" | "unsafe";

/** A call that a step makes, with its templates rendered. */
export interface StepCall {
  skill: string;
  /** The id of the layer in which its author's name for it is looked up. */
  layer: string;
  args?: Json;
  retry: number;
}

/** What a step needs in order to go on. Nobody is shown it, and it is erased when the job ends. */
export interface StepInput {
  /** Its `if` has held, and is not asked again. */
  isWanted?: boolean;
  /** Rendered once, so that every try, and what is approved, is the same call. */
  call?: StepCall;
  repeatability?: Repeatability;
  retries?: number;
  items?: Json[];
  wait?: { signal?: string; seconds?: number; until?: number };
  /** Rendered as soon as the step has succeeded, so that undoing needs no replay. */
  undo?: StepCall | { error: ErrorInfo };
  kept?: KeptSkill;
  /** Names its latest wait. What wakes a job is for the wait of this name alone. */
  pause?: string;
  needsApproval?: boolean;
  /** Its wait has been ended by a denial, a deadline or a cancellation. */
  isRefused?: boolean;
  /** The account that it waits for. */
  account?: string;
  /** For the root: the accounts that an undo has waited for in vain. */
  abandonedAccounts?: string[];
  /** The digest of the call that was put to an approver. */
  subject?: string;
  approver?: Caller;
  /** Its handler's own journal, while that waits. */
  journal?: JournalEntry[];
  signalId?: string;
  /** The result that an admin has stated for it. */
  given?: { result: Json };
}

/** A step's failure. For an `each` that went on, `items` has every item that failed. */
export type StepError = ErrorInfo & { items?: (ErrorInfo & { index: number })[] };

/** One step of a run, one item of an `each`, or one undo. The root stands for the call itself. */
export interface StepEntry {
  /** Rises in the order in which they began. */
  position: number;
  parent?: StepEntry;
  /** A step's id, an item's index, or null for its parent's undo. The root has its call's id. */
  name: string | number | null;
  state: StepState;
  startedAt: number;
  endedAt?: number;
  tries: number;
  /** For an `each`: how many items it has. */
  total?: number;
  /** For a skill made of steps: their ids. */
  plan?: string[];
  /** It may have changed something. */
  hasActed?: boolean;
  /** It did not succeed, and is known to have changed something. */
  isPartial?: boolean;
  hasUndo?: boolean;
  /** Its undo has failed, but may have taken effect. */
  isUndoUnknown?: boolean;
  /** What it called, as an admin is shown it. For an `each`, the `args` are its items. */
  shownCall?: { skill?: string; args?: Json; clipped?: true };
  decision?: Decision;
  error?: StepError;
  result?: Json;
  /** The journal had no room for its result. */
  isDropped?: boolean;
  cuts?: Truncation[];
  input: StepInput;
}

export const UNDO = null;

export const newEntry = (parent: StepEntry | undefined, name: StepEntry["name"], position = 0): StepEntry => ({
  position,
  parent,
  name,
  state: "pending",
  startedAt: Date.now(),
  tries: 0,
  input: {},
});

/** Its work is that of the entries under it. */
export const isGroup = ({ total, plan }: StepEntry): boolean => total !== undefined || plan !== undefined;

export const hasAbove = ({ parent }: StepEntry, matches: (entry: StepEntry) => unknown): boolean =>
  parent !== undefined && (Boolean(matches(parent)) || hasAbove(parent, matches));

export const isPartOfUndo = (entry: StepEntry): boolean =>
  entry.name === UNDO || hasAbove(entry, ({ name }) => name === UNDO);

/** As people see it, such as `held[2]/reserve`. */
export function stepId({ parent, name }: StepEntry): string {
  if (!parent) return "";
  if (typeof name === "number") return `${stepId(parent)}[${name}]`;
  return `${parent.parent ? `${stepId(parent)}/` : ""}${name ?? "undo"}`;
}

const namesOf = ({ parent, name }: StepEntry): StepEntry["name"][] => [...(parent ? namesOf(parent) : []), name];

/** The same for every try and every replay of one step. It has the form of a UUID, which some APIs ask of a key. */
export const stepKey = (entry: StepEntry): string =>
  hash("sha256", JSON.stringify(namesOf(entry))).replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, "$1-$2-4$3-8$4-$5");
