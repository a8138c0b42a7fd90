import { branchesOf, type JsonSchema, parameterNames, propertiesOf } from "../../schema/walk.ts";
import type { JsonObject } from "../../util/json.ts";
import { isObject } from "../../util/json.ts";
import { Unsupported } from "./document.ts";

export const quoted = (text: string) => JSON.stringify(text);
export const field = (owner: string, name: string) =>
  `${owner}.${/^[A-Za-z_]\w*$/.test(name) && !/^(and|or|in|true|false|null|function)$/.test(name) ? name : `\`${name}\``}`;
export const isA = (schema: JsonSchema, type: string) =>
  [...branchesOf(schema, schema)].some(
    (part) => [part.type].flat().includes(type) || (type === "object" && "properties" in part),
  );
export const joined = (value: string, separator: string) =>
  `$join(${value}[$ != null].$string($), ${quoted(separator)})`;
export const pairs = (value: string, between: string, separator: string) =>
  `${value} ? $join($each(${value}, function($v, $k) { $k & ${quoted(between)} & $string($v) }), ${quoted(separator)})`;
const DELIMITERS: Record<string, string> = { form: ",", spaceDelimited: " ", pipeDelimited: "|" };

export function pathTemplate(
  value: string,
  schema: JsonSchema,
  { name, style = "simple", explode }: JsonObject,
): string {
  const isList = isA(schema, "array");
  if (isA(schema, "object") || (isList && explode && style !== "simple")) {
    throw new Unsupported(`its path parameter "${name}" is an object or an exploded ${style} list`);
  }
  return `${style === "label" ? "." : style === "matrix" ? `;${name}=` : ""}{{${value}}}`;
}

export const allowsAnyField = (schema: JsonSchema, { style = "form", explode = true }: JsonObject): boolean =>
  style === "form" &&
  explode === true &&
  isA(schema, "object") &&
  !isA(schema, "array") &&
  parameterNames(schema).size === 0;

/** The fields that one value becomes in a query or a form, by its `style` and `explode`. */
export function formFields(
  name: string,
  value: string,
  schema: JsonSchema,
  { style = "form", explode = style === "form" }: JsonObject,
): JsonObject {
  if (style === "deepObject" && /"(array|\$ref)"/.test(JSON.stringify(schema)))
    return { [name]: `{{$indexed(${value})}}` };
  const delimiter = DELIMITERS[`${style}`];
  if (!delimiter || !(isA(schema, "array") || isA(schema, "object"))) return { [name]: `{{${value}}}` };
  if (isA(schema, "array")) return { [name]: `{{${explode ? value : joined(value, delimiter)}}}` };
  if (!explode) return { [name]: `{{${pairs(value, delimiter, delimiter)}}}` };
  if (parameterNames(schema).size === 0)
    throw new Unsupported(`its parameter "${name}" would let a caller name any query field`);
  return Object.fromEntries([...parameterNames(schema)].map((key) => [key, `{{${field(value, key)}}}`]));
}

/** A `deepObject` as the parts of a multipart body, as far down as its schema names them. */
export function bracketedParts(name: string, value: string, schema: JsonSchema): JsonObject {
  if (isA(schema, "array")) return { [`${name}[]`]: `{{${value}}}` };
  const parts = propertiesOf(schema).map(([key, inner]) =>
    bracketedParts(`${name}[${key}]`, field(value, key), isObject(inner) ? inner : {}),
  );
  return parts.length > 0 ? Object.assign({}, ...parts) : { [name]: `{{${value}}}` };
}
