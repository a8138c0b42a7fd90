import { canonicalJson, isObject, type Json, listOf, pointerTo, valueAt } from "../util/json.ts";
import { type JsonSchema, propertiesOf, resolveRef } from "./walk.ts";

const LOWER_BOUNDS = ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS = ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];
const RULES = ["pattern", "format", "multipleOf", "uniqueItems"];
const ALL_TYPES = ["null", "boolean", "object", "array", "number", "string"];
const valuesOf = (node: JsonSchema) => ("const" in node ? [node.const as Json] : node.enum && listOf(node.enum));
const typeOf = (value: Json) =>
  value === null ? "null" : Array.isArray(value) ? "array" : Number.isInteger(value) ? "integer" : typeof value;

/** A node merged with its `$ref` target and its `allOf` parts. */
function flatten(root: JsonSchema, node: Json | undefined, depth = 0): JsonSchema {
  if (!isObject(node) || depth > 8) return node === false ? { enum: [] } : {};
  const parts = [resolveRef(root, node.$ref), ...listOf(node.allOf)].map((part) => flatten(root, part, depth + 1));
  const all = [
    ...parts,
    node.nullable === true && node.type ? { ...node, nullable: false, type: [node.type, "null"].flat() } : node,
  ];
  const properties = Object.fromEntries(all.flatMap(propertiesOf));
  return Object.assign({}, ...all, { properties, required: all.flatMap((part) => listOf(part.required)) });
}

function ownChanges(old: JsonSchema, now: JsonSchema): string[] {
  const [oldValues, values] = [valuesOf(old), valuesOf(now)];
  const types = [now.type ?? ALL_TYPES].flat();
  const oldTypes = oldValues ? oldValues.map(typeOf) : [old.type ?? ALL_TYPES].flat();
  const lostTypes = new Set(
    oldTypes.filter((type) => !types.includes(type) && !(type === "integer" && types.includes("number"))),
  );
  if (lostTypes.size > 0) return [`no longer takes the type ${[...lostTypes].join(" or ")}`];
  const allowed = values && new Set(values.map(canonicalJson));
  const lostValues = allowed && oldValues ? oldValues.map(canonicalJson).filter((value) => !allowed.has(value)) : [];
  const tighter = [
    ...LOWER_BOUNDS.filter((bound) => bound in now && !(Number(old[bound]) >= Number(now[bound]))),
    ...UPPER_BOUNDS.filter((bound) => bound in now && !(Number(old[bound]) <= Number(now[bound]))),
    ...RULES.filter((rule) => now[rule] && now[rule] !== old[rule]),
  ];
  return [
    ...(allowed && !oldValues ? [`now takes only ${[...allowed].join(", ")}`] : []),
    ...(lostValues.length > 0 ? [`no longer takes ${lostValues.join(", ")}`] : []),
    ...tighter.map((keyword) => `now has ${keyword} ${JSON.stringify(now[keyword])}`),
    ...(now.additionalProperties === false && old.additionalProperties !== false
      ? ["no longer takes unlisted keys"]
      : []),
  ];
}

/** Each branch of a union, or each of several types, as a schema of its own. None for any other node. */
function variantsOf(root: JsonSchema, { anyOf, oneOf, allOf: _, $ref: __, ...rest }: JsonSchema): Json[] {
  const branches = listOf(anyOf ?? oneOf).map((branch) => flatten(root, { ...rest, allOf: [branch] }));
  return branches.length > 0 ? branches : listOf(rest.type).map((type) => ({ ...rest, type }));
}

type Compare = (old: Json | undefined, now: Json | undefined, path: string) => string[];

function memberChanges(old: JsonSchema, now: JsonSchema, path: string, compare: Compare): string[] {
  const changes: string[] = [];
  const [known, properties] = [new Map(propertiesOf(old)), new Map(propertiesOf(now))];
  for (const [name, property] of known) {
    if (properties.has(name)) changes.push(...compare(property, properties.get(name), pointerTo(path, name)));
    else if (now.additionalProperties === false) changes.push(`${pointerTo(path, name)} was removed`);
  }
  for (const [name, added] of isObject(old.additionalProperties) ? properties : []) {
    if (!known.has(name)) changes.push(...compare(old.additionalProperties, added, pointerTo(path, name)));
  }
  for (const [index, item] of listOf(now.prefixItems ?? now.items).entries()) {
    changes.push(...compare(listOf(old.prefixItems ?? old.items)[index] ?? old.items, item, pointerTo(path, index)));
  }
  for (const keyword of ["items", "additionalProperties"]) {
    if (isObject(now[keyword]) && old[keyword] !== false)
      changes.push(...compare(old[keyword], now[keyword], `${path}/*`));
  }
  return changes;
}

/** The ways in which `after` refuses a value that `before` accepted. Conditionals and `not` are not compared. */
export function narrowings(before: JsonSchema, after: JsonSchema): string[] {
  /** `trail` holds the pairs being compared further up, which stops the recursion on a recursive schema. */
  function compare(oldNode: Json | undefined, newNode: Json | undefined, path: string, trail: unknown[][]): string[] {
    if (trail.some(([a, b]) => a === oldNode && b === newNode)) return [];
    const deeper: Compare = (a, b, at) => compare(a, b, at, [...trail, [oldNode, newNode]]);
    const [old, now] = [flatten(before, oldNode), flatten(after, newNode)];
    const [oldVariants, newVariants] = [variantsOf(before, old), variantsOf(after, now)];
    // Each old variant must fit some new one. If none does, the closest match is reported.
    if (oldVariants.length > 0) return oldVariants.flatMap((variant) => deeper(variant, newNode, path));
    if (newVariants.length > 0) {
      const weight = (changes: string[]) =>
        changes.length + (changes[0]?.startsWith(`${path} no longer takes the type`.trim()) ? 1000 : 0);
      return (
        newVariants.map((variant) => deeper(oldNode, variant, path)).sort((a, b) => weight(a) - weight(b))[0] ?? []
      );
    }
    const isFilled = (name: Json) => "default" in flatten(after, valueAt(now.properties, [`${name}`]));
    const newlyRequired = listOf(now.required).filter(
      (name) => !listOf(old.required).includes(name) && !isFilled(name),
    );
    return [
      ...ownChanges(old, now).map((change) => `${path} ${change}`.trim()),
      ...newlyRequired.map((name) => `${pointerTo(path, `${name}`)} is newly required`),
      ...memberChanges(old, now, path, deeper),
    ];
  }
  return [...new Set(compare({ type: "object", ...before }, after, "", []))];
}
