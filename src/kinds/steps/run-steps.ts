// The handler of a skill made of steps: which step waits for which, and what the skill returns.

import { DispatchError } from "../../core/call/errors.ts";
import { Lifetime } from "../../core/call/lifetime.ts";
import type { Handler, Invocation } from "../../core/call/runner.ts";
import type { Truncation } from "../../core/values/truncation.ts";
import { newEntry, type StepEntry } from "../../core/workflow/step-entry.ts";
import { describeFinished } from "../../core/workflow/step-report.ts";
import { Halt } from "../../core/workflow/workflow-run.ts";
import { truncationAfter, truncationAt } from "../../templates/partial-results.ts";
import { inputsOf, type TemplateCompiler } from "../../templates/template-compiler.ts";
import type { Json } from "../../util/json.ts";
import type { Host } from "../kind.ts";
import { type PlannedStep, planSteps, type Step, scopeAfter } from "./plan.ts";
import { inside, type StepContext } from "./recorded.ts";
import { failureOf, goesOnAfter, runStep, type StepValues } from "./run-step.ts";
import { undoInside } from "./undo.ts";

export interface StepsFields {
  steps: Step[];
  result?: Json;
}

function contextFor(call: Invocation, host: Host): StepContext {
  const { entry = newEntry(undefined, call.id), run, mayPause = true } = call.step ?? {};
  const lifetime = new Lifetime(call.lifetime);
  lifetime.followCaller();
  return { call, lifetime, run, entry, mayPause, finished: [], skipsDelays: host.testDoubles !== undefined };
}

/** From here on the job has these steps, whatever a reload or a deploy does to its skill. */
function keepSteps({ call, run, entry }: StepContext, ids: string[]): void {
  if (!run || entry.input.kept) return;
  const { record, root, fingerprint } = call.skill;
  entry.input.kept = { record: { ...record, examples: undefined }, root, fingerprint };
  entry.plan = ids;
  run.journal.put(entry);
}

/** A job's caller may be in another process, and reads them from the journal. */
function reportCuts({ call, run, entry }: StepContext, cuts: Truncation[]): void {
  for (const cut of cuts) call.reportTruncation(cut);
  if (cuts.length > 0 && entry === run?.journal.root) run.journal.put(Object.assign(entry, { cuts }));
}

/** A step with side effects, or one that may wait, is a barrier: it waits for all before it, and all after it wait for it. */
function startAll(plan: PlannedStep[], call: Invocation, run: (step: PlannedStep, overlaps: boolean) => Promise<void>) {
  const started: { id: string; overlaps: boolean; done: Promise<void> }[] = [];
  for (const step of plan) {
    const { id, skill, undo } = step.record;
    const overlaps = skill !== undefined && !undo && call.canRunInParallel(skill);
    const barrier = started.findLastIndex((other) => !other.overlaps);
    const sinceBarrier = started.slice(Math.max(0, barrier));
    const waitsFor = sinceBarrier.filter((other) => step.dependsOn.has(other.id) || !overlaps || !other.overlaps);
    const done = Promise.all(waitsFor.map((other) => other.done)).then(() => run(step, overlaps));
    started.push({ id, overlaps, done });
  }
  return started.map(({ done }) => done);
}

export function stepsHandler({ steps, result }: StepsFields, templates: TemplateCompiler, host: Host): Handler {
  const ids = steps.map(({ id }) => id);
  const plan = planSteps(steps, templates);
  const render = templates.value(result, "/result", scopeAfter(steps));

  async function runAll(context: StepContext): Promise<Json | undefined> {
    const { call, lifetime, run } = context;
    const results: Record<string, Json> = Object.create(null);
    const errors: Record<string, StepEntry["error"]> = Object.create(null);
    const values: StepValues = { inputs: { ...inputsOf(call, host.settings.env), steps: results, errors }, cuts: [] };
    const finished = new Map<string, StepEntry>();
    if (!run) call.describeProgress = () => describeFinished(context.finished);

    const running = startAll(plan, call, async (step, overlaps) => {
      const { id } = step.record;
      const own = inside({ ...context, mayPause: context.mayPause && !overlaps }, id);
      try {
        const given = await runStep(own, step, values);
        if (given === undefined) return;
        results[id] = given;
        finished.set(id, own.entry);
        for (const cut of own.entry.cuts ?? []) values.cuts.push(truncationAt(cut, ["steps", id]));
      } catch (thrown) {
        if (goesOnAfter(own, step, thrown)) {
          errors[id] = own.entry.error;
          if (run) run.outage = undefined;
          return;
        }
        if (!(thrown instanceof Halt)) lifetime.abort(new DispatchError("CANCELLED", `Step "${id}" failed.`));
        throw failureOf(call, `Step "${id}"`, thrown);
      }
    });
    if (run && call.step) call.step.settled = Promise.allSettled(running);
    await Promise.all(running);

    if (result !== undefined) {
      reportCuts(
        context,
        values.cuts.flatMap((cut) => truncationAfter(result, cut) ?? []),
      );
      return render(values.inputs);
    }
    const last = finished.get(ids.findLast((id) => finished.has(id)) ?? "");
    reportCuts(context, last?.cuts ?? []);
    return last?.result;
  }

  return (call) => {
    const context = contextFor(call, host);
    const { run, entry } = context;
    if (!run?.isUndoing || entry !== run.journal.root) {
      keepSteps(context, ids);
      return runAll(context);
    }
    const undoing = undoInside(context, run);
    if (call.step) call.step.settled = undoing.catch(() => {});
    return undoing.then(() => Promise.reject(run.failure()));
  };
}
