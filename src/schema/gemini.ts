import { defined, isObject, type Json } from "../util/json.ts";
import { type JsonSchema, mapSubschemas, propertiesOf } from "./walk.ts";

const GEMINI_KEYWORDS = new Set(
  `type title description nullable enum format default properties required items anyOf minimum maximum minLength
   maxLength minItems maxItems minProperties maxProperties pattern`.split(/\s+/),
);
/** Constraints whose loss changes what a model would send. */
const NOTABLE = /^(allOf|not|if|exclusiveM..imum|multipleOf|uniqueItems|contains|patternProperties|dependent\w+)$/;

/** Gemini takes a subset of OpenAPI 3.0: one type, `nullable`, and enums of strings. */
export function geminiSchema(node: Json, losses = new Set<string>()): JsonSchema {
  if (!isObject(node)) return {};
  const { oneOf, const: only, ...rest } = node;
  const source = defined({ anyOf: oneOf, enum: only === undefined ? undefined : [only], ...rest }) as JsonSchema;
  for (const keyword of Object.keys(source)) if (NOTABLE.test(keyword)) losses.add(`"${keyword}"`);
  const kept = Object.fromEntries(Object.entries(source).filter(([keyword]) => GEMINI_KEYWORDS.has(keyword)));
  const schema = mapSubschemas(kept, (child) => geminiSchema(child, losses));
  keepOneType(schema, node);
  foldNullBranch(schema);
  keepTextEnum(schema);
  dropInapplicable(schema);
  return schema;
}

function keepOneType(schema: JsonSchema, { items, properties }: JsonSchema): void {
  const all = [schema.type ?? []].flat();
  const types = all.filter((type) => type !== "null");
  if (types.length < all.length) schema.nullable = true;
  if (types.length === 1) schema.type = types[0] as Json;
  else delete schema.type;
  if (types.length > 1)
    schema.anyOf ??= types.map((type) => geminiSchema(defined({ type, items, properties }) as Json));
}

function foldNullBranch(schema: JsonSchema): void {
  if (!Array.isArray(schema.anyOf)) return;
  const isNull = (branch: Json) => isObject(branch) && branch.nullable && !branch.type && !branch.anyOf;
  const branches = schema.anyOf.filter((branch) => !isNull(branch));
  if (branches.length < schema.anyOf.length) schema.nullable = true;
  delete schema.anyOf;
  Object.assign(schema, branches.length > 1 ? { anyOf: branches } : branches[0]);
}

/** Gemini supports only string enums, so any other is moved into the description. */
function keepTextEnum(schema: JsonSchema): void {
  if (!Array.isArray(schema.enum)) return;
  // An empty string in an enum fails the whole request.
  const values = schema.enum.filter((value) => value !== null && value !== "");
  delete schema.enum;
  if (values.length === 0) return;
  if (values.every((value) => typeof value === "string")) Object.assign(schema, { type: "string", enum: values });
  else schema.description = `${schema.description ?? ""} One of ${JSON.stringify(values)}.`.trim();
}

function dropInapplicable(schema: JsonSchema): void {
  if (!["date-time", "int32", "int64", "float", "double"].includes(`${schema.format}`)) delete schema.format;
  if (schema.type !== "array") delete schema.items;
  const names = propertiesOf(schema).map(([name]) => name);
  if (Array.isArray(schema.required)) schema.required = schema.required.filter((name) => names.includes(`${name}`));
  if (names.length === 0) for (const keyword of ["properties", "required"]) delete schema[keyword];
}
