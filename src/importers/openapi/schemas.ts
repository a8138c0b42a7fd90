import { isUnknownFormat } from "../../schema/formats.ts";
import { compilePattern } from "../../schema/pattern.ts";
import { badDefaults } from "../../schema/validator.ts";
import { branchesOf, type JsonSchema, mapSubschemas, propertiesOf, resolveRef } from "../../schema/walk.ts";
import { isObject, type Json, type JsonObject, listOf, objectsIn, pointerTo } from "../../util/json.ts";
import { uniqueName } from "../../util/text.ts";
import { dereference } from "./document.ts";
import { snakeCase } from "./names.ts";
import { withSubtypes } from "./subtypes.ts";

/** References are written out in place, for people to read, until there are this many. */
const MAX_INLINED = 50;
const OPENAPI_ONLY =
  /^(xml|externalDocs|discriminator|example|nullable|allowEmptyValue|\$schema|\$id|\$anchor|\$(recursive|dynamic)\w+|x-.*)$/;
const TYPES = ["string", "number", "integer", "boolean", "object", "array", "null"];

interface Position {
  /** The server assumes nothing for a required value, so its default is sent. */
  keepsDefault?: boolean;
  /** It is the part of a subtype that comes from its base. */
  isInherited?: boolean;
}

function isPattern(source: Json): boolean {
  try {
    return typeof source === "string" && compilePattern(source) !== undefined;
  } catch {
    return false;
  }
}

const hasValidDefault = (schema: JsonSchema) =>
  !JSON.stringify(schema).includes('"$ref"') && badDefaults({ properties: { value: schema } }).length === 0;

/** Generators write types and patterns of their own languages. What cannot be checked here is left to the server. */
function dropUnusable(schema: JsonSchema): void {
  if (typeof schema.type === "string") schema.type = schema.type.toLowerCase();
  if (schema.type === "file") Object.assign(schema, { type: "string", format: "binary" });
  if (![schema.type ?? []].flat().every((type) => TYPES.includes(type as string))) delete schema.type;
  if (schema.pattern !== undefined && !isPattern(schema.pattern)) delete schema.pattern;
  if (Array.isArray(schema.items)) schema.items = { anyOf: schema.items.length > 0 ? schema.items : [{}] };
  if (Array.isArray(schema.required)) schema.required = [...new Set(schema.required)];
  for (const [keyword, value] of Object.entries(schema))
    if (value === null && keyword !== "const") delete schema[keyword];
}

/** Turns the schemas of one operation's request into JSON Schema 2020-12. */
export class SchemaConverter {
  readonly definitions: JsonObject = {};
  readonly #names = new Map<string, string>();
  #inlined = 0;

  constructor(private readonly document: JsonObject) {}

  convert(node: Json | undefined, refStack: string[] = [], position: Position = {}): JsonSchema {
    if (!isObject(node)) return node === false ? { not: {} } : {};
    const { $ref = node.$recursiveRef && refStack.at(-1), $recursiveRef: _, ...siblings } = node;
    if (typeof $ref !== "string") return this.#convertNode(node, refStack, position);
    const target = resolveRef(this.document, $ref);
    if (!isObject(target)) return this.convert(target ?? dereference(this.document, node));
    const whole = position.isInherited ? target : withSubtypes(this.document, $ref, target);
    if (!refStack.includes($ref) && this.#inlined++ < MAX_INLINED)
      return this.convert({ ...whole, ...siblings }, [...refStack, $ref], position);
    let name = this.#names.get($ref);
    if (!name) {
      name = uniqueName(snakeCase($ref.split("/").at(-1) ?? "") || "part", new Set(this.#names.values()));
      this.#names.set($ref, name);
      this.definitions[name] = this.convert(withSubtypes(this.document, $ref, target), [...refStack, $ref]);
    }
    return { $ref: `#/$defs/${name}` };
  }

  #convertNode(node: JsonSchema, refStack: string[], { keepsDefault }: Position): JsonSchema {
    const kept = Object.fromEntries(Object.entries(node).filter(([keyword]) => !OPENAPI_ONLY.test(keyword)));
    const positionOf = (step: string) => ({
      keepsDefault: listOf(node.required).some((name) => step === pointerTo("/properties", `${name}`)),
      isInherited: step.startsWith("/allOf/") && listOf(node.allOf).length > 1,
    });
    const schema = mapSubschemas(kept, (child, step) =>
      isObject(child) ? this.convert(child, refStack, positionOf(step)) : child,
    );
    dropUnusable(schema);
    // Such branches often overlap, and the server tells them apart by their tag.
    if (node.discriminator && schema.oneOf) schema.anyOf = schema.oneOf;
    if (node.discriminator) delete schema.oneOf;
    for (const [flag, bound] of [
      ["exclusiveMinimum", "minimum"],
      ["exclusiveMaximum", "maximum"],
    ] as const) {
      if (typeof schema[flag] !== "boolean") continue;
      const limit = schema[flag] ? schema[bound] : undefined;
      delete schema[limit === undefined ? flag : bound];
      if (limit !== undefined) schema[flag] = limit;
    }
    if (!Array.isArray(schema.required)) delete schema.required;
    if (!Array.isArray(schema.examples)) delete schema.examples;
    if (node.example !== undefined) schema.examples ??= [node.example];
    // A document may invent formats. Nothing can check one, but its name tells a model what to send.
    if (typeof schema.format === "string" && isUnknownFormat(schema.format)) {
      if (schema.format) schema.description = `${schema.description ?? ""} Format: ${schema.format}.`.trim();
      delete schema.format;
    }
    // A default says what the server assumes. Sending it would overwrite stored values in an update.
    if (schema.default !== undefined && (!keepsDefault || !hasValidDefault(schema))) {
      schema.description = `${schema.description ?? ""} Default: ${JSON.stringify(schema.default)}.`.trim();
      delete schema.default;
    }
    // One part of an `allOf` may require what another marks as read-only.
    const readOnly = [...branchesOf(this.document, node)]
      .flatMap(propertiesOf)
      .filter(([, property]) => dereference(this.document, property).readOnly);
    for (const part of [schema, ...objectsIn(schema.allOf)]) {
      for (const [name] of readOnly) {
        if (isObject(part.properties)) delete part.properties[name];
        if (Array.isArray(part.required)) part.required = part.required.filter((other) => other !== name);
      }
    }
    if (schema.format === "password") schema.writeOnly = true;
    if (node.nullable !== true && node["x-nullable"] !== true) return schema;
    if (typeof schema.type !== "string") return { anyOf: [schema, { type: "null" }] };
    const values = Array.isArray(schema.enum) && !schema.enum.includes(null) && { enum: [...schema.enum, null] };
    return { ...schema, type: [schema.type, "null"], ...values };
  }
}
