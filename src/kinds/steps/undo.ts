import { DispatchError, type ErrorInfo } from "../../core/call/errors.ts";
import { hasAbove, type StepEntry, UNDO } from "../../core/workflow/step-entry.ts";
import type { StepJournal } from "../../core/workflow/step-journal.ts";
import { standingAmong } from "../../core/workflow/step-report.ts";
import { Halt, type WorkflowRun } from "../../core/workflow/workflow-run.ts";
import { callSkill } from "./call-skill.ts";
import { inside, noteCall, recorded, type StepContext } from "./recorded.ts";

function groupsAbove(entries: StepEntry[]): Set<StepEntry> {
  const groups = new Set<StepEntry>();
  for (const entry of entries) for (let above = entry.parent; above; above = above.parent) groups.add(above);
  return groups;
}

/** An `each`, or a skill made of steps, is undone once all that it changed is. One with its own undo waits for that. */
function markGroups(journal: StepJournal, outermost: StepEntry): void {
  const entries = journal.within(outermost);
  const inState = (state: string) => groupsAbove(entries.filter((entry) => entry.hasUndo && entry.state === state));
  const [failed, undone] = [inState("undo_failed"), inState("undone")];
  const standing = groupsAbove(standingAmong(entries));
  for (const group of entries) {
    if (group.state !== "succeeded" || group.hasUndo || hasAbove(group, ({ hasUndo }) => hasUndo)) continue;
    if (!failed.has(group) && (standing.has(group) || !undone.has(group))) continue;
    group.state = failed.has(group) ? "undo_failed" : "undone";
    journal.put(group);
  }
}

/** Gives the cause if the undo is put off, since what it needs is down and the job can come back to it. */
async function undoOne(step: StepContext, run: WorkflowRun): Promise<ErrorInfo | undefined> {
  const { entry, lifetime } = step;
  const context = inside(step, UNDO);
  const own = context.entry;
  run.outage = undefined;
  try {
    await recorded(context, true, async () => {
      const undo = entry.input.undo as NonNullable<typeof entry.input.undo>;
      if ("error" in undo) throw DispatchError.from(undo.error);
      noteCall(context, undo.skill, undo.args ?? {});
      await callSkill(context, undo, { outlivesCancel: true, mayFail: false });
      return null;
    });
    entry.state = "undone";
  } catch (thrown) {
    if (thrown instanceof Halt || lifetime.abortReason) throw thrown;
    if (run.outage && run.isUndoing && !step.skipsDelays) {
      if (own.state === "failed") own.state = "pending";
      run.journal.put(own);
      return run.outage;
    }
    entry.state = "undo_failed";
    entry.error = own.error;
    entry.isUndoUnknown = [own, ...run.journal.within(own)].some(({ state }) => state === "interrupted");
  }
  run.journal.put(entry);
  return undefined;
}

/** Undoes the steps under an entry, latest first. One that fails, or is put off, does not stop the others. */
export async function undoInside(context: StepContext, run: WorkflowRun): Promise<void> {
  const outages = new Map<string | undefined, ErrorInfo>();
  for (const entry of run.journal.toUndo(context.entry)) {
    const { undo } = entry.input;
    const skill = undo && "skill" in undo ? undo.skill : undefined;
    const outage = outages.get(skill) ?? (await undoOne({ ...context, entry, mayPause: true }, run));
    if (outage) outages.set(skill, outage);
  }
  [run.outage] = outages.values();
  markGroups(run.journal, context.entry);
}
