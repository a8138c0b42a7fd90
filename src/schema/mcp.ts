import { isObject, listOf } from "../util/json.ts";
import { isInt64 } from "./int64.ts";
import { flattenRoot, portableSchema } from "./portable.ts";
import { danglingRefs, type JsonSchema, propertiesOf, typesOf, walkSchema } from "./walk.ts";

/** The formats on which clients' validators agree with ours. */
const PORTABLE_FORMATS = "date date-time time email uri uuid hostname ipv4 ipv6 int32 int64 float double".split(" ");
/** What JavaScript and Python read differently, or only one of them reads. */
const UNPORTABLE_PATTERN = /\\[bBcDkpPSW]|\\u\{|\(\?<|\[\^[^\]]*\\[dsw]|\[\^?\]/;
/** Keywords under which loosening a subschema can make the whole schema stricter. */
const INVERTING = ["not", "if", "then", "else", "maxContains", "unevaluatedItems", "unevaluatedProperties"];

/** A copy of the schema without the parts that MCP clients reject or would act on. */
function copyOf(schema: JsonSchema): JsonSchema {
  const copy = structuredClone(schema);
  // Clients keep compiled schemas by `$id`, which two skills may share.
  if (!/"\$ref":"[^#]/.test(JSON.stringify(copy))) delete copy.$id;
  walkSchema(copy, (node) => delete node["x-mcp-header"]);
  for (const [name, property] of propertiesOf(copy)) {
    if (!isObject(property)) (copy.properties as JsonSchema)[name] = property ? {} : { not: {} };
  }
  return copy;
}

/** Clients hand this to a model's provider as it is. The 2026 revision demands that an `allOf` is kept. */
export function mcpInputSchema(schema: JsonSchema, { keepsAllOf = false } = {}): JsonSchema {
  const refused = ["oneOf", "anyOf", "$ref", ...(keepsAllOf ? [] : ["allOf"])];
  const flat = refused.some((keyword) => keyword in schema) ? flattenRoot(schema) : schema;
  const copy = copyOf(flat !== schema && danglingRefs(flat).length > 0 ? portableSchema(schema).schema : flat);
  walkSchema(copy, (node) => {
    if (typesOf(node).includes("array")) node.items ??= {};
  });
  return { ...copy, type: "object" };
}

function isPortable(pattern: string): boolean {
  try {
    return !UNPORTABLE_PATTERN.test(new RegExp(pattern, "u").source);
  } catch {
    return false;
  }
}

/** Takes out of one node what some client would throw on, or judge more strictly than we do. */
function loosen(node: JsonSchema): void {
  if (isInt64(node)) node.type = [...typesOf(node), "string"];
  if (node.nullable === true && node.type) node.type = [...new Set([...typesOf(node), "null"])];
  if (typeof node.pattern === "string" && !isPortable(node.pattern)) delete node.pattern;
  if (!PORTABLE_FORMATS.includes(`${node.format}`)) delete node.format;
  if (!Number.isInteger(node.multipleOf)) delete node.multipleOf;
  if (node.minContains === 0) delete node.contains;
  if (isObject(node.patternProperties) && !Object.keys(node.patternProperties).every(isPortable)) {
    delete node.patternProperties;
    delete node.additionalProperties;
  }
  // A draft-07 validator would hold a tuple's first items to `items` too.
  if (Array.isArray(node.items)) node.prefixItems = node.items;
  if (node.prefixItems) for (const keyword of ["items", "additionalItems"]) delete node[keyword];
}

function dropInverting(node: JsonSchema): void {
  for (const keyword of INVERTING) delete node[keyword];
  if (node.oneOf) node.anyOf = [...listOf(node.anyOf), ...listOf(node.oneOf)];
  delete node.oneOf;
}

/**
 * Clients validate a result against this after the call has run, so in any validator it must accept all that `returns`
 * does.
 */
export function mcpOutputSchema(schema: JsonSchema): JsonSchema {
  const copy = copyOf(schema);
  // Some clients refuse any dialect but their own.
  delete copy.$schema;
  const before = JSON.stringify(copy);
  walkSchema(copy, loosen);
  if (JSON.stringify(copy) === before && !before.includes('"prefixItems"')) return copy;
  walkSchema(copy, dropInverting);
  if (danglingRefs(copy).length === 0) return copy;
  return copy.type ? { type: copy.type } : {};
}
