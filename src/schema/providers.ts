import { defined, isObject, type Json } from "../util/json.ts";
import { portableSchema } from "./portable.ts";
import { type JsonSchema, mapSubschemas, parameterNames, propertiesOf, walkSchema } from "./walk.ts";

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
  const all = [schema.type ?? []].flat();
  const types = all.filter((type) => type !== "null");
  if (types.length < all.length) schema.nullable = true;
  if (types.length === 1) schema.type = types[0] as Json;
  else delete schema.type;
  if (types.length > 1)
    schema.anyOf ??= types.map((type) =>
      geminiSchema(defined({ type, items: node.items, properties: node.properties }) as Json),
    );
  if (Array.isArray(schema.anyOf)) {
    const branches = schema.anyOf.filter(
      (branch) => !(isObject(branch) && branch.nullable && !branch.type && !branch.anyOf),
    );
    if (branches.length < schema.anyOf.length) schema.nullable = true;
    schema.anyOf = branches;
    if (branches.length < 2) delete Object.assign(schema, branches[0]).anyOf;
  }
  if (Array.isArray(schema.enum)) {
    const values = schema.enum.filter((value) => value !== null);
    if (values.every((value) => typeof value === "string")) Object.assign(schema, { type: "string", enum: values });
    else
      delete Object.assign(schema, {
        description: `${schema.description ?? ""} One of ${JSON.stringify(values)}.`.trim(),
      }).enum;
  }
  if (!["date-time", "int32", "int64", "float", "double"].includes(`${schema.format}`)) delete schema.format;
  if (schema.type !== "array") delete schema.items;
  const names = propertiesOf(schema).map(([name]) => name);
  if (Array.isArray(schema.required)) schema.required = schema.required.filter((name) => names.includes(`${name}`));
  if (names.length === 0) for (const keyword of ["properties", "required"]) delete schema[keyword];
  return schema;
}

/** The schema as it was written, but for what MCP clients refuse or would act on. */
export function mcpSchema(schema: JsonSchema): JsonSchema {
  const copy = structuredClone(schema);
  // Clients keep compiled schemas by `$id`, which two skills may share.
  if (!/"\$ref":"[^#]/.test(JSON.stringify(copy))) delete copy.$id;
  walkSchema(copy, (node) => delete node["x-mcp-header"]);
  for (const [name, property] of propertiesOf(copy)) {
    if (!isObject(property)) (copy.properties as JsonSchema)[name] = property ? {} : { not: {} };
  }
  return copy;
}

/** Where a provider would lose or refuse something of a skill, by the field that it is in. */
export function providerWarnings(
  name: string,
  description: string,
  parameters: JsonSchema,
): [field: string, message: string][] {
  const warnings: [string, string][] = [];
  const { schema, losses } = portableSchema(parameters);
  const geminiLosses = new Set<string>();
  geminiSchema(schema, geminiLosses);
  for (const [who, lost] of [
    ["Models", losses],
    ["Gemini's models", geminiLosses],
  ] as const) {
    if (lost.size > 0)
      warnings.push([
        "parameters",
        `${who} are not shown ${[...lost].join(", ")}, though it is enforced. Say it in a description.`,
      ]);
  }
  const odd = [...parameterNames(parameters)].find((parameter) => !/^[\w.-]{1,64}$/.test(parameter));
  if (odd !== undefined)
    warnings.push([
      "parameters",
      `Anthropic refuses the parameter name "${odd}". Use ASCII letters, digits, _, . and -.`,
    ]);
  if (!/^[a-zA-Z_]/.test(name))
    warnings.push(["name", "Gemini refuses a name that starts with a digit or -. Start it with a letter."]);
  if (description.length > 1024)
    warnings.push(["description", "Some OpenAI-compatible gateways refuse over 1,024 characters. Shorten it."]);
  return warnings;
}
