import { DispatchError } from "../../core/errors.ts";
import { Lifetime } from "../../core/lifetime.ts";
import type { Handler } from "../../core/runner.ts";
import { isTrue } from "../../templates/template.ts";
import { inputsOf, type TemplateCompiler } from "../../templates/template-compiler.ts";
import type { Json } from "../../util/json.ts";
import { messageOf } from "../../util/text.ts";
import type { Host, Kind } from "../kind.ts";
import { templateRunner } from "../template-runner.ts";

interface StepsFields {
  steps: { id: string; skill: string; args?: Json; if?: string | boolean }[];
  result?: Json;
}

function stepsHandler({ steps, result }: StepsFields, templates: TemplateCompiler, host: Host): Handler {
  const ids = steps.map(({ id }) => id);
  const plan = steps.map((step, index) => {
    const earlier = ids.slice(0, index);
    if (earlier.includes(step.id))
      templates.error(`/steps/${index}/id`, `Two steps have the id "${step.id}". Rename one.`);
    if (typeof step.if === "string" && !/^\{\{.*\}\}$/s.test(step.if)) {
      templates.error(
        `/steps/${index}/if`,
        'This is text, which is always true. Write one placeholder, as in "{{args.n > 0}}".',
      );
    }
    const before = templates.references.length;
    const args = templates.value(step.args, `/steps/${index}/args`, { steps: earlier });
    const condition = templates.value(step.if ?? true, `/steps/${index}/if`, { steps: earlier });
    const reads = templates.references.slice(before).filter(({ root }) => root === "steps" || root === "*");
    return { ...step, args, condition, needs: new Set(reads.flatMap(({ name }) => name ?? earlier)) };
  });
  const render = templates.value(result, "/result", { steps: ids });

  return async (call) => {
    const results: Record<string, Json> = Object.create(null);
    const inputs = { ...inputsOf(call, host.settings.env), steps: results };
    const rest = new Lifetime(call.lifetime);
    rest.followCaller();
    const started: { id: string; overlaps: boolean; done: Promise<void> }[] = [];
    for (const { id, skill, args, condition, needs } of plan) {
      const overlaps = call.mayOverlap(skill);
      // A step with side effects is a barrier: it waits for all before it, and all after it wait for it.
      const waitsFor = started.filter((other) => needs.has(other.id) || !overlaps || !other.overlaps);
      const done = Promise.all(waitsFor.map((other) => other.done)).then(async () => {
        try {
          if (isTrue(await condition(inputs))) results[id] = await call.callSkill(skill, await args(inputs), rest);
        } catch (error) {
          rest.abort(new DispatchError("CANCELLED", `Step "${id}" failed.`));
          const { code = "SKILL_ERROR", extra } = error instanceof DispatchError ? error : {};
          throw new DispatchError(code, `Step "${id}" failed: ${messageOf(error)}`, extra);
        }
      });
      started.push({ id, overlaps, done });
    }
    await Promise.all(started.map(({ done }) => done));
    return result === undefined ? results[ids.findLast((id) => id in results) ?? ""] : render(inputs);
  };
}

export const steps: Kind<StepsFields> = {
  open: (host) => (record) => templateRunner(record, "/steps", (templates) => stepsHandler(record, templates, host)),
  references: (record) =>
    record.steps.map(({ skill }, index) => ({ reference: skill, pointer: `/steps/${index}/skill` })),
};
