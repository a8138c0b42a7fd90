import { isObject, type Json, pointerTo } from "../../util/json.ts";
import type { Kind, SkillReference } from "../kind.ts";
import { templateRunner } from "../template-runner.ts";
import type { Step } from "./plan.ts";
import { type StepsFields, stepsHandler } from "./run-steps.ts";

function referenceIn(
  { skill, args, retry }: { skill?: string; args?: Json; retry?: number },
  at: string,
): SkillReference[] {
  if (skill === undefined) return [];
  const names = Object.keys(isObject(args) ? args : {});
  const argumentNames = names.map((name) => ({ name, pointer: pointerTo(`${at}/args`, name) }));
  return [
    {
      reference: skill,
      pointer: `${at}/skill`,
      argumentNames,
      hasAllArguments: typeof args !== "string",
      retryPointer: retry ? `${at}/retry` : undefined,
    },
  ];
}

function withRenamed(step: Step, rename: (reference: string) => string): Step {
  const { skill, undo } = step;
  return {
    ...step,
    ...(skill && { skill: rename(skill) }),
    ...(undo && { undo: { ...undo, skill: rename(undo.skill) } }),
  };
}

const isRequired = (step: Step) => (step.if ?? true) === true && step.onError !== "continue";

export const steps: Kind<StepsFields> = {
  open: (host) => (record) => ({
    ...templateRunner(record, "/steps", (templates) => stepsHandler(record, templates, host)),
    steps: {
      isDurable: record.steps.some(({ wait, approval, undo }) => wait || approval || undo),
      hasApproval: record.steps.some(({ approval }) => approval),
      required: record.steps.flatMap((step) => (isRequired(step) && step.skill) || []),
    },
  }),
  references: (record) =>
    record.steps.flatMap((step, index) => [
      ...referenceIn(step, `/steps/${index}`),
      ...referenceIn(step.undo ?? {}, `/steps/${index}/undo`).map((undo) => ({ ...undo, isUndo: true })),
    ]),
  withRenamed: (record, rename) => ({ steps: record.steps.map((step) => withRenamed(step, rename)) }),
};
