// The shapes that a schema lets a value take, each of which has one kind of control.

import { resolveRef } from "../../schema/walk.ts";
import { isObject, type Json, type JsonObject, listOf, valueAt } from "../../util/json.ts";
import { type FormObject, type FormValue, isFormObject, RawInput, readValue, writeValue } from "./form-value.ts";

export interface Choice {
  value: Json;
  title?: string;
}

export interface Shape {
  kind: "text" | "file" | "number" | "choice" | "null" | "object" | "list" | "json";
  schema: JsonObject;
  /** That of its own branch of a union. */
  title?: string;
  choices?: Choice[];
  /** For an object in a union: the constants that tell it from the others. Choosing it sets these, and nothing else. */
  tags?: FormObject;
}

type Branch = Pick<Shape, "schema" | "title">;

const MAX_HOPS = 12;
const MAX_SHAPES = 300;
const KINDS: Record<string, Shape["kind"]> = { string: "text", number: "number", integer: "number", null: "null" };

export const propertiesOf = ({ properties }: JsonObject): JsonObject => (isObject(properties) ? properties : {});

/** An approximate intersection of two schemas, good enough for a form. The service does the real validation. */
function mergeSchemas(inner: JsonObject, outer: JsonObject): JsonObject {
  const [ours, theirs] = [propertiesOf(outer), propertiesOf(inner)];
  const joined = Object.entries({ ...ours, ...theirs }).map(([name, only]) => [
    name,
    Object.hasOwn(ours, name) && Object.hasOwn(theirs, name) ? { allOf: [theirs[name], ours[name]] } : only,
  ]);
  const required = [...listOf(inner.required), ...listOf(outer.required)];
  return { ...inner, ...outer, ...(joined.length > 0 && { properties: Object.fromEntries(joined) }), required };
}

/** The alternatives of a schema, with no reference or union left at their top. */
function branchesOf(root: JsonObject, schema: Json | undefined, hops = 0): Branch[] {
  if (!isObject(schema) || hops > MAX_HOPS) return [{ schema: {} }];
  const { $ref, anyOf, oneOf, allOf, ...own } = schema;
  const under = (inner: Json | undefined) => branchesOf(root, inner, hops + 1);
  const titled = ({ schema, title }: Branch) => ({
    schema,
    title: title ?? (typeof schema.title === "string" ? schema.title : undefined),
  });
  const parts = [
    ...($ref === undefined ? [] : [under(resolveRef(root, $ref))]),
    ...listOf(allOf).map(under),
    ...[anyOf, oneOf].filter(Array.isArray).map((union) => union.flatMap(under).map(titled)),
  ];
  const merge = (inner: Branch, outer: Branch) => ({
    schema: mergeSchemas(inner.schema, outer.schema),
    title: outer.title ?? inner.title,
  });
  return parts.reduce(
    (sofar, part) => sofar.flatMap((outer) => part.map((inner) => merge(inner, outer))).slice(0, MAX_SHAPES),
    [{ schema: own }],
  );
}

const textOf = (value: Json) => (typeof value === "string" ? value : JSON.stringify(value));

function shapesOfBranch({ schema, title }: Branch): Shape[] {
  // The title of an `enum` names its type, and would hide its only value.
  const titleFor = (value: Json) => (title && schema.enum ? `${title} · ${textOf(value)}` : title);
  const choice = (values: Json[]): Shape => ({
    kind: "choice",
    schema,
    choices: values.map((value) => ({ value, title: values.length === 1 ? titleFor(value) : undefined })),
  });
  const values = "const" in schema ? [schema.const as Json] : schema.enum;
  if (Array.isArray(values)) return [choice(values)];
  const types = [schema.type ?? (schema.properties ? "object" : "any"), schema.nullable === true ? "null" : []].flat();
  return types.map((type): Shape => {
    const as = (kind: Shape["kind"]) => ({ kind, schema, title: type === types[0] ? title : undefined });
    if (type === "string" && schema.format === "file") return as("file");
    if (type === "boolean") return choice([true, false]);
    if (type === "object" && schema.properties) return as("object");
    if (type === "array" && !schema.prefixItems && !Array.isArray(schema.items)) return as("list");
    return as((typeof type === "string" && Object.hasOwn(KINDS, type) && KINDS[type]) || "json");
  });
}

/** As JSON texts. Undefined unless the schema lists all of its values. */
function listedValues(root: JsonObject, schema: Json | undefined): string[] | undefined {
  const shapes = branchesOf(root, schema).flatMap(shapesOfBranch);
  if (!shapes.every(({ choices }) => choices)) return undefined;
  return shapes.flatMap(({ choices = [] }) => choices.map(({ value }) => JSON.stringify(value)));
}

function withTags(root: JsonObject, shapes: Shape[]): Shape[] {
  const objects = shapes.filter(({ kind }) => kind === "object");
  if (objects.length < 2) return shapes;
  const valuesIn = ({ schema }: Shape) =>
    new Map(Object.entries(propertiesOf(schema)).map(([name, property]) => [name, listedValues(root, property)]));
  const listed = new Map(objects.map((shape) => [shape, valuesIn(shape)]));
  const isTelling = (name: string, text: string) =>
    [...listed.values()].some((other) => other.get(name)?.includes(text) === false);
  const namesIn = ({ schema }: Shape) => Object.keys(propertiesOf(schema)).sort().join();
  // An optional constant is left to the person, unless it is the default or the branches differ in nothing else.
  const isNeeded = (shape: Shape, name: string) =>
    listOf(shape.schema.required).includes(name) ||
    valueAt(shape.schema, ["properties", name, "default"]) !== undefined ||
    objects.some((other) => other !== shape && namesIn(other) === namesIn(shape));
  return shapes.map((shape) => {
    const tags = [...(listed.get(shape) ?? [])].flatMap(([name, texts = []]) =>
      texts.length === 1 && isTelling(name, `${texts[0]}`) && isNeeded(shape, name)
        ? [[name, readValue(`${texts[0]}`)]]
        : [],
    );
    return tags.length > 0 ? { ...shape, tags: Object.fromEntries(tags) } : shape;
  });
}

/** All choices make one shape, as do all that have the same simple control and title. Null comes last. */
export function shapesOf(root: JsonObject, schema: Json | undefined): Shape[] {
  const all = branchesOf(root, schema).flatMap(shapesOfBranch);
  const choices = all.flatMap((shape) => shape.choices ?? []);
  const isLike = (a: Shape, b: Shape) =>
    a.kind === b.kind && a.title === b.title && a.schema.format === b.schema.format;
  const distinct = all
    .filter((shape) => ["object", "list"].includes(shape.kind) || all.find((other) => isLike(shape, other)) === shape)
    .map((shape) => (shape.choices ? { ...shape, choices } : shape))
    .sort((a, b) => Number(a.kind === "null") - Number(b.kind === "null"));
  return distinct.length > 0 ? withTags(root, distinct) : [{ kind: "json", schema: {} }];
}

export const isChoice = (choice: Choice, value: FormValue | undefined) =>
  value !== undefined && JSON.stringify(choice.value) === writeValue(value);

export function canShow({ kind, choices = [] }: Shape, value: FormValue): boolean {
  if (value instanceof RawInput && value.as !== "number") return kind === value.as;
  if (kind === "choice") return choices.some((choice) => isChoice(choice, value));
  const shown = {
    text: typeof value === "string",
    file: typeof value === "string",
    number: value instanceof RawInput,
    null: value === null,
    json: true,
  };
  return { ...shown, list: Array.isArray(value), object: isFormObject(value) }[kind];
}

/** How well a shape suits a value and, down to a depth, its parts. */
function fitOf(root: JsonObject, shape: Shape, value: FormValue, depth = 2): number {
  if (shape.kind === "json") return -1;
  if (!canShow(shape, value)) return -100;
  const fitUnder = (schema: Json | undefined, part: FormValue) =>
    depth === 0 ? 0 : Math.max(...shapesOf(root, schema).map((inner) => fitOf(root, inner, part, depth - 1)));
  if (Array.isArray(value)) return value[0] === undefined ? 0 : fitUnder(shape.schema.items, value[0]);
  if (!isFormObject(value)) return 0;
  const properties = propertiesOf(shape.schema);
  return Object.entries(value).reduce(
    (sum, [name, part]) => (Object.hasOwn(properties, name) ? sum + 2 + fitUnder(properties[name], part) : sum),
    0,
  );
}

/** Those that suit a value best, if any can show it. */
export function bestShapes(root: JsonObject, shapes: Shape[], value: FormValue): Shape[] {
  const able = shapes.filter((shape) => canShow(shape, value));
  if (able.length < 2) return able;
  const fits = able.map((shape) => fitOf(root, shape, value));
  const best = Math.max(...fits);
  return able.filter((_, index) => fits[index] === best);
}

/** What a new item of a list holds. It chooses nothing, so a choice or a number has yet to be filled in. */
export function blankOf({ kind }: Shape): FormValue {
  if (kind === "number" || kind === "json" || kind === "choice") return new RawInput(kind, "");
  return { text: "", file: "", null: null, list: [], object: {} }[kind];
}

/** A value less the fields that an edit has taken out of its schema. */
export function withoutRemoved(
  value: FormValue,
  roots: [old: JsonObject, now: JsonObject],
  nodes: (Json | undefined)[] = roots,
): FormValue {
  const [before, now] = roots.map(
    (root, index) => bestShapes(root, shapesOf(root, nodes[index]), value)[0]?.schema ?? {},
  ) as typeof roots;
  if (Array.isArray(value)) return value.map((item) => withoutRemoved(item, roots, [before.items, now.items]));
  if (!isFormObject(value)) return value;
  const [had, has] = [propertiesOf(before), propertiesOf(now)];
  const kept = Object.entries(value).filter(([name]) => name in has || !(name in had));
  return Object.fromEntries(kept.map(([name, item]) => [name, withoutRemoved(item, roots, [had[name], has[name]])]));
}
