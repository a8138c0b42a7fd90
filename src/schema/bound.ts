import type { ErrorObject } from "ajv";
import type { Json } from "../util/json.ts";
import { isObject, listOf, pointerKeys, without } from "../util/json.ts";
import type { JsonSchema } from "./walk.ts";
import { branchesOf, parameterNames, propertiesOf } from "./walk.ts";

// Bound arguments are in the schema that calls are validated with, and in none that is published.

/** The schema with these properties required, and declared if they were not. */
export function withBound(schema: JsonSchema, names: string[]): JsonSchema {
  const declared = parameterNames(schema);
  const added = names.filter((name) => !declared.has(name)).map((name) => [name, {}]);
  return {
    ...schema,
    properties: Object.fromEntries([...propertiesOf(schema), ...added]),
    required: [...new Set([...listOf(schema.required), ...names])],
  };
}

/** The schema with no mention of these properties. */
export function withoutBound(schema: JsonSchema, names: string[]): JsonSchema {
  const copy = structuredClone(schema);
  const others = (list: Json[]) => list.filter((name) => !names.includes(name as string));
  for (const branch of branchesOf(copy, copy)) {
    if (isObject(branch.properties)) branch.properties = without(branch.properties, names);
    if (Array.isArray(branch.required)) branch.required = others(branch.required);
    if (Array.isArray(branch.examples))
      branch.examples = branch.examples.map((example) => (isObject(example) ? without(example, names) : example));
    for (const keyword of ["dependentRequired", "dependencies"]) {
      if (!isObject(branch[keyword])) continue;
      const kept = Object.entries(without(branch[keyword], names));
      branch[keyword] = Object.fromEntries(
        kept.map(([name, needs]) => [name, Array.isArray(needs) ? others(needs) : needs]),
      );
    }
  }
  return copy;
}

/** Whether an error is inside one of these top-level properties, or reports one as missing. */
export const concernsProperty = ({ instancePath, params }: ErrorObject, names: string[]): boolean =>
  names.includes(pointerKeys(instancePath)[0] ?? params.missingProperty);

/** The violation as the published schema would have given it, so that its advice names no bound property. */
export function asPublished(error: ErrorObject, names: string[]): ErrorObject {
  const properties = error.parentSchema?.properties;
  if (error.instancePath !== "" || !isObject(properties)) return error;
  return { ...error, parentSchema: { ...error.parentSchema, properties: without(properties, names) } };
}
