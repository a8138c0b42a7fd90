// JSON Schema lets a misspelt argument through, and the skill would then run without it.

import type { ErrorObject } from "ajv";
import { isObject, type JsonObject, listOf } from "../util/json.ts";
import { MAX_VIOLATIONS } from "./violations.ts";
import { branchesOf, type JsonSchema, propertiesOf, resolveRef } from "./walk.ts";

function rootBranches(schema: JsonSchema): Set<JsonSchema> {
  const branches = branchesOf(schema, schema);
  for (const branch of branches) branchesOf(schema, branch.if, branches);
  return branches;
}

function namesIn(branch: JsonSchema): string[] {
  const dependents = [branch.dependentRequired, branch.dependentSchemas, branch.dependencies]
    .filter(isObject)
    .flatMap((map) => Object.entries(map).flatMap(([name, needs]) => [name, ...listOf(needs)]));
  return [...propertiesOf(branch).map(([name]) => name), ...listOf(branch.required), ...dependents].map(String);
}

/** Every top-level argument that a schema names, in any branch. */
export const argumentNames = (schema: JsonSchema): Set<string> => new Set([...rootBranches(schema)].flatMap(namesIn));

/** Whether a schema allows undeclared arguments, or does not describe its arguments at all. */
export function takesAnyArgument(schema: JsonSchema): boolean {
  const branches = [...rootBranches(schema)];
  const optsOut = ({ additionalProperties = false, unevaluatedProperties = false, patternProperties }: JsonSchema) =>
    additionalProperties !== false || unevaluatedProperties !== false || patternProperties !== undefined;
  const hasExternalRef = ({ $ref, $dynamicRef }: JsonSchema) =>
    $dynamicRef !== undefined || ($ref !== undefined && resolveRef(schema, $ref) === undefined);
  const declaresArguments = (branch: JsonSchema) =>
    "properties" in branch || "additionalProperties" in branch || namesIn(branch).length > 0;
  return branches.some(optsOut) || branches.some(hasExternalRef) || !branches.some(declaresArguments);
}

/** Returns a function that reports undeclared keys in the form of Ajv's `additionalProperties` errors. */
export function unknownKeyFinder(schema: JsonSchema): (value: JsonObject) => ErrorObject[] | undefined {
  const names = argumentNames(schema);
  const parentSchema = { properties: Object.fromEntries([...names].map((name) => [name, {}])) };
  const errorFor = (additionalProperty: string): ErrorObject => ({
    keyword: "additionalProperties",
    instancePath: "",
    schemaPath: "#/additionalProperties",
    params: { additionalProperty },
    parentSchema,
  });
  return (value) => {
    const unknown = Object.keys(value).filter((key) => !names.has(key));
    return unknown.length > 0 ? unknown.slice(0, MAX_VIOLATIONS).map(errorFor) : undefined;
  };
}
