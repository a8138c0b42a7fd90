import { DispatchError, MissingClaim } from "../../core/call/errors.ts";
import { Lifetime } from "../../core/call/lifetime.ts";
import type { Handler, Truncation } from "../../core/call/runner.ts";
import {
  assertTruncationHandled,
  truncationAfter,
  truncationAt,
  truncationWithin,
} from "../../templates/partial-results.ts";
import type { Placeholder } from "../../templates/placeholder.ts";
import { isTrue } from "../../templates/template.ts";
import { inputsOf, namesReadBy, type TemplateCompiler } from "../../templates/template-compiler.ts";
import { isObject, type Json, pointerTo } from "../../util/json.ts";
import { messageOf } from "../../util/text.ts";
import type { Host, Kind } from "../kind.ts";
import { templateRunner } from "../template-runner.ts";

interface Step {
  id: string;
  skill: string;
  args?: Json;
  if?: string | boolean;
}

interface StepsFields {
  steps: Step[];
  result?: Json;
}

function compileStep(step: Step, earlier: string[], templates: TemplateCompiler) {
  const pointer = `/steps/${earlier.length}`;
  const scope = { steps: earlier };
  if (earlier.includes(step.id)) templates.error(`${pointer}/id`, `Two steps have the id "${step.id}". Rename one.`);
  const [condition, inCondition] = templates.collecting(() =>
    typeof step.if === "string" ? templates.condition(step.if, `${pointer}/if`, scope) : async () => step.if ?? true,
  );
  const compileArgs = () => templates.value(step.args, `${pointer}/args`, scope);
  const [args, inArgs] = templates.collecting(() =>
    (step.if ?? true) === true ? compileArgs() : templates.withCondition(inCondition, compileArgs),
  );
  const placeholders = [...inCondition, ...inArgs];
  const reads = placeholders.flatMap((placeholder) => namesReadBy(placeholder, "steps"));
  return {
    ...step,
    args,
    condition,
    inCondition,
    placeholders,
    dependsOn: new Set(reads.flatMap((id) => id ?? earlier)),
  };
}

function stepFailure(id: string, error: unknown): DispatchError {
  const message = `Step "${id}" failed: ${messageOf(error)}`;
  if (error instanceof MissingClaim) return new MissingClaim(message);
  const { code = "SKILL_ERROR", extra } = error instanceof DispatchError ? error : {};
  return new DispatchError(code, message, extra);
}

function stepsHandler({ steps, result }: StepsFields, templates: TemplateCompiler, host: Host): Handler {
  const ids = steps.map(({ id }) => id);
  const plan = steps.map((step, index) => compileStep(step, ids.slice(0, index), templates));
  const render = templates.value(result, "/result", { steps: ids });

  return async (call) => {
    const results: Record<string, Json> = Object.create(null);
    const inputs = { ...inputsOf(call, host.settings.env), steps: results };
    const cuts: { id: string; cut: Truncation }[] = [];
    const checkTruncations = (placeholders: Placeholder[]) => {
      for (const { id, cut } of cuts) assertTruncationHandled(placeholders, truncationAt(cut, ["steps", id]));
    };
    const rest = new Lifetime(call.lifetime);
    rest.followCaller();

    async function run({ id, skill, args, condition, inCondition, placeholders }: (typeof plan)[number]) {
      checkTruncations(inCondition);
      if (!isTrue(await condition(inputs))) return;
      checkTruncations(placeholders);
      const reported: Truncation[] = [];
      const onTruncation = (cut: Truncation) => reported.push(cut);
      const given = await call.callSkill(skill, await args(inputs), { within: rest, onTruncation });
      results[id] = given;
      for (const cut of reported.flatMap((each) => truncationWithin(given, each) ?? [])) cuts.push({ id, cut });
    }

    const started: { id: string; overlaps: boolean; done: Promise<void> }[] = [];
    for (const step of plan) {
      const { id, skill, dependsOn } = step;
      const overlaps = call.canRunInParallel(skill);
      // A step with side effects is a barrier: it waits for all before it, and all after it wait for it.
      const waitsFor = started.filter((other) => dependsOn.has(other.id) || !overlaps || !other.overlaps);
      const done = Promise.all(waitsFor.map((other) => other.done)).then(() =>
        run(step).catch((error) => {
          rest.abort(new DispatchError("CANCELLED", `Step "${id}" failed.`));
          throw stepFailure(id, error);
        }),
      );
      started.push({ id, overlaps, done });
    }
    await Promise.all(started.map(({ done }) => done));
    const last = ids.findLast((id) => id in results) ?? "";
    for (const { id, cut } of cuts) {
      if (result !== undefined) call.reportTruncation(truncationAfter(result, truncationAt(cut, ["steps", id])));
      else if (id === last) call.reportTruncation(cut);
    }
    return result === undefined ? results[last] : render(inputs);
  };
}

export const steps: Kind<StepsFields> = {
  open: (host) => (record) => templateRunner(record, "/steps", (templates) => stepsHandler(record, templates, host)),
  references: (record) =>
    record.steps.map(({ skill, args }, index) => ({
      reference: skill,
      pointer: `/steps/${index}/skill`,
      argumentNames: Object.keys(isObject(args) ? args : {}).map((name) => ({
        name,
        pointer: pointerTo(`/steps/${index}/args`, name),
      })),
    })),
  withRenamed: (record, rename) => ({ steps: record.steps.map((step) => ({ ...step, skill: rename(step.skill) })) }),
};
