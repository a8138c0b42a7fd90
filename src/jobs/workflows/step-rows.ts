// A step's entry as a row, and as callers see it.

import { hasEnded, type Job, type JobStep, type StepState } from "../../core/call/job.ts";
import { isPartOfUndo, type StepEntry, stepId } from "../../core/workflow/step-entry.ts";
import type { StepRow } from "../../store/tables.ts";
import { defined } from "../../util/json.ts";

/** The `entry` column. */
type StoredEntry = Omit<StepEntry, "position" | "parent" | "shownCall" | "result" | "input"> & {
  id: string;
  parent?: number;
};

const isInItem = (entry?: StepEntry): boolean =>
  entry !== undefined && (typeof entry.name === "number" || isInItem(entry.parent));

/** Items and undos may be thousands, so they are listed only while there is something to say of them. */
const isListed = (entry: StepEntry) =>
  !(isInItem(entry) || isPartOfUndo(entry)) || !["succeeded", "skipped", "undone"].includes(entry.state);

/** With `hidesResult`, the result is kept only with the input, and erased with it, and no arguments are shown. */
export function rowOf(jobId: string, entry: StepEntry, hidesResult: boolean): StepRow {
  const { position, parent, shownCall, result, input, ...rest } = entry;
  const shown = shownCall && hidesResult ? { skill: shownCall.skill } : shownCall;
  const stored: StoredEntry = { ...rest, id: stepId(entry), parent: parent?.position };
  const secret = JSON.stringify(hidesResult ? { ...input, result } : input);
  return {
    job_id: jobId,
    position,
    is_listed: Number(isListed(entry)),
    entry: JSON.stringify(stored),
    shown_call: shown && isListed(entry) ? JSON.stringify(shown) : null,
    result: hidesResult || result === undefined ? null : JSON.stringify(result),
    input: secret === "{}" ? null : secret,
  };
}

/** The result of an `each` is that of its items, which have been counted. */
export const lengthOf = ({ entry, result, input }: StepRow, { total, state }: StepEntry): number =>
  entry.length +
  (total !== undefined && state !== "running" && state !== "waiting"
    ? 0
    : (result?.length ?? 0) + (input?.length ?? 0));

/** `rows` are in order of position, so each comes after its parent. */
export function entriesOf(rows: StepRow[]): { entry: StepEntry; length: number }[] {
  const byPosition = new Map<number | undefined, StepEntry>();
  return rows.map((row) => {
    const { id: _, parent, ...rest }: StoredEntry = JSON.parse(row.entry);
    const { result = row.result === null ? undefined : JSON.parse(row.result), ...input } = JSON.parse(
      row.input ?? "{}",
    );
    const shownCall = row.shown_call === null ? undefined : JSON.parse(row.shown_call);
    const entry = { ...rest, position: row.position, parent: byPosition.get(parent), shownCall, result, input };
    byPosition.set(row.position, entry);
    return { entry, length: lengthOf(row, entry) };
  });
}

export type ListedRow = Pick<StepRow, "entry" | "shown_call" | "result"> & { is_clipped: number };

const time = (ms?: number) => (ms === undefined ? undefined : new Date(ms).toISOString());

/** Those that have begun, in that order, and then the job's own steps that have not. */
export function stepsOf(job: Pick<Job, "state">, rows: ListedRow[]): JobStep[] {
  const [root, ...begun] = rows.map((row) => ({ ...row, entry: JSON.parse(row.entry) as StoredEntry }));
  const waiting: StepState = hasEnded(job) ? "not_run" : "pending";
  const steps = begun.map(
    ({ entry, shown_call, result, is_clipped }): JobStep =>
      defined({
        id: entry.id,
        state: entry.state === "pending" ? waiting : entry.state,
        startedAt: time(entry.startedAt),
        endedAt: time(entry.endedAt),
        tries: entry.total === undefined && entry.tries > 0 ? entry.tries : undefined,
        items: entry.total,
        decision: entry.decision,
        result: result === null ? undefined : JSON.parse(result),
        error: entry.error && { code: entry.error.code, message: entry.error.message },
        clipped: is_clipped || entry.isDropped ? true : undefined,
        ...JSON.parse(shown_call ?? "{}"),
      }),
  );
  const ids = new Set(steps.map(({ id }) => id));
  return [
    ...steps,
    ...(root?.entry.plan ?? []).filter((id) => !ids.has(id)).map((id) => ({ id, state: waiting }) as const),
  ];
}
