import { isObject, type Json, type JsonObject, listOf, pointerKeys, pointerTo, valueAt } from "../util/json.ts";

export type JsonSchema = JsonObject;

const MAP_KEYWORDS = new Set("properties patternProperties $defs definitions dependentSchemas dependencies".split(" "));
const SCHEMA_KEYWORDS = new Set(
  `items prefixItems additionalItems unevaluatedItems contains additionalProperties unevaluatedProperties
   propertyNames allOf anyOf oneOf not if then else contentSchema`.split(/\s+/),
);

/** A copy of one schema node with `map` applied to each direct subschema. Data such as `default` is not entered. */
export function mapSubschemas(node: JsonSchema, map: (child: Json, pointer: string) => Json): JsonSchema {
  const mapEach = (value: Json, pointer: string): Json =>
    Array.isArray(value) ? value.map((item, index) => map(item, pointerTo(pointer, index))) : map(value, pointer);
  const entries = Object.entries(node).map(([keyword, value]): [string, Json] => {
    if (SCHEMA_KEYWORDS.has(keyword)) return [keyword, mapEach(value, `/${keyword}`)];
    if (!MAP_KEYWORDS.has(keyword) || !isObject(value)) return [keyword, value];
    const named = Object.entries(value).map(([name, child]) => [name, mapEach(child, pointerTo(`/${keyword}`, name))]);
    return [keyword, Object.fromEntries(named)];
  });
  return Object.fromEntries(entries);
}

/** Visits a schema and every subschema in it, parents first. */
export function walkSchema(schema: Json, visit: (node: JsonSchema, pointer: string) => void, pointer = ""): void {
  if (!isObject(schema)) return;
  visit(schema, pointer);
  mapSubschemas(schema, (child, step) => {
    walkSchema(child, visit, pointer + step);
    return child;
  });
}

/** Unlike `decodeURIComponent`, it leaves a lone "%" as it is. Node's own cannot be had in the console. */
const unescapeUri = (text: string) =>
  new URLSearchParams(`=${text.replace(/[+&]/g, encodeURIComponent)}`).get("") ?? text;

/** The target of a reference within the same document, by pointer or by anchor. */
export function resolveRef(root: JsonSchema, ref: Json | undefined): Json | undefined {
  if (typeof ref !== "string" || !ref.startsWith("#")) return undefined;
  if (ref === "#" || ref.startsWith("#/")) return valueAt(root, pointerKeys(unescapeUri(ref)));
  let anchored: Json | undefined;
  walkSchema(root, (node) => {
    if (node.$anchor === ref.slice(1) || node.$id === ref) anchored ??= node;
  });
  return anchored;
}

/** The references by pointer that lead nowhere, each with the pointer to its node. */
export function danglingRefs(schema: JsonSchema): { $ref: string; pointer: string }[] {
  const found: { $ref: string; pointer: string }[] = [];
  walkSchema(schema, ({ $ref }, pointer) => {
    if (`${$ref}`.startsWith("#/") && resolveRef(schema, $ref) === undefined) found.push({ $ref: `${$ref}`, pointer });
  });
  return found;
}

/** The node and every schema that applies to the same value: references, unions and conditionals. */
export function branchesOf(root: JsonSchema, node: Json | undefined, found = new Set<JsonSchema>()): Set<JsonSchema> {
  if (!isObject(node) || found.has(node)) return found;
  found.add(node);
  const dependents = isObject(node.dependentSchemas) ? Object.values(node.dependentSchemas) : [];
  const others = [resolveRef(root, node.$ref), node.allOf, node.anyOf, node.oneOf, node.then, node.else, dependents];
  for (const other of others)
    for (const branch of Array.isArray(other) ? other : [other]) branchesOf(root, branch, found);
  return found;
}

/** The schemas that may apply to one member or item of a value, given those that may apply to the value. */
export function schemasUnder(root: JsonSchema, nodes: JsonSchema[], key: string): JsonSchema[] {
  const children = nodes.flatMap(({ properties, patternProperties, additionalProperties, prefixItems, items }) => {
    if (isObject(properties) && Object.hasOwn(properties, key)) return [properties[key]];
    const item = listOf(prefixItems ?? items)[Number(key)] ?? items;
    return [item, additionalProperties, ...Object.values(patternProperties ?? {})];
  });
  return children.flatMap((child) => [...branchesOf(root, child)]);
}

export const propertiesOf = (node: JsonSchema): [string, Json][] =>
  isObject(node.properties) ? Object.entries(node.properties) : [];

/** Every top-level parameter that a schema declares, in any branch. */
export const parameterNames = (schema: JsonSchema): Set<string> =>
  new Set([...branchesOf(schema, schema)].flatMap((branch) => propertiesOf(branch).map(([name]) => name)));

/** The names of the properties, at any depth, whose values have a keyword such as `writeOnly` set. */
export function namesMarked(schema: JsonSchema, keyword: string): Set<string> {
  const names = new Set<string>();
  const isMarked = (node: Json | undefined, depth: number): boolean =>
    depth < 4 &&
    [...branchesOf(schema, node)].some(
      (branch) =>
        branch[keyword] === true ||
        isMarked(branch.items, depth + 1) ||
        isMarked(branch.additionalProperties, depth + 1),
    );
  walkSchema(schema, (node) => {
    for (const [name, property] of propertiesOf(node)) if (isMarked(property, 0)) names.add(name);
  });
  return names;
}

export const typesOf = ({ type, nullable }: JsonSchema): Json[] => [type ?? [], nullable === true ? "null" : []].flat();

/** The schemas that may apply to the value at a path. */
export const schemasAt = (root: JsonSchema, path: string[]): JsonSchema[] =>
  path.reduce((nodes, key) => schemasUnder(root, nodes, key), [...branchesOf(root, root)]);
