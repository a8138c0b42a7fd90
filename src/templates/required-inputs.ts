// The claims and arguments without which a skill's templates are certain to fail.

import type { JsonSchema } from "../schema/walk.ts";
import { branchesOf } from "../schema/walk.ts";
import { isObject, type Json, listOf, valueAt } from "../util/json.ts";
import { missingClaim, missingValueError } from "./absence.ts";
import type { InputUse } from "./analysis.ts";
import { type Inputs, readPath } from "./placeholder.ts";

/** Fails early with the error that the templates would throw later, after a step may have run or a person approved. */
export function assertRequiredInputs(requiredInputs: InputUse[], inputs: Inputs): void {
  const unmet = requiredInputs.filter(({ path, isDirect }) => {
    const value = readPath(inputs, path);
    return value === undefined || (value === null && isDirect);
  });
  const claim = unmet.find(({ path }) => path[0] === "caller");
  if (claim) throw missingClaim(claim.path);
  if (unmet[0]) throw missingValueError(unmet[0].path.join("."), readPath(inputs, unmet[0].path) as undefined | null);
}

const takesNull = ({ type, nullable }: JsonSchema) => nullable === true || [type].flat().includes("null");

/** Whether valid arguments may have nothing at this path. False where the schema does not tell. */
export function isOptional(parameters: JsonSchema, keys: string[], node: Json = parameters): boolean {
  const branches = [...branchesOf(parameters, node)];
  const [key, ...rest] = keys;
  if (key === undefined) return branches.some(takesNull);
  const property = branches.map((branch) => valueAt(branch, ["properties", key])).find(isObject);
  if (!property) return false;
  const isGiven = "default" in property || branches.some(({ required }) => listOf(required).includes(key));
  return !isGiven || isOptional(parameters, rest, property);
}
