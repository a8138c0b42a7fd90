import { branchesOf, type JsonSchema, mapSubschemas, propertiesOf, resolveRef } from "../schema/walk.ts";
import { isObject, type Json, type JsonObject, listOf } from "../util/json.ts";
import { uniqueName } from "../util/text.ts";
import { follow } from "./document.ts";
import { snakeCase } from "./names.ts";

/** References are written out in place, for people to read, until there are this many. */
const MAX_INLINED = 50;
const OPENAPI_ONLY = /^(xml|externalDocs|discriminator|example|nullable|\$schema|\$id|x-.*)$/;

/** Turns the schemas of one operation's request into JSON Schema 2020-12. */
export class SchemaConverter {
  readonly definitions: JsonObject = {};
  readonly #names = new Map<string, string>();
  #inlined = 0;

  constructor(private readonly document: JsonObject) {}

  convert(node: Json | undefined, open: string[] = []): JsonSchema {
    if (!isObject(node)) return node === false ? { not: {} } : {};
    const { $ref, ...siblings } = node;
    if (typeof $ref !== "string") return this.#convertNode(node, open);
    if (!open.includes($ref) && this.#inlined++ < MAX_INLINED) {
      const target = resolveRef(this.document, $ref);
      return this.convert(isObject(target) ? { ...target, ...siblings } : follow(this.document, node), [...open, $ref]);
    }
    let name = this.#names.get($ref);
    if (!name) {
      name = uniqueName(snakeCase($ref.split("/").at(-1) ?? "") || "part", new Set(this.#names.values()));
      this.#names.set($ref, name);
      this.definitions[name] = this.convert(follow(this.document, { $ref }), open);
    }
    return { $ref: `#/$defs/${name}` };
  }

  #convertNode(node: JsonSchema, open: string[]): JsonSchema {
    const kept = Object.fromEntries(Object.entries(node).filter(([keyword]) => !OPENAPI_ONLY.test(keyword)));
    const schema = mapSubschemas(kept, (child) => (isObject(child) ? this.convert(child, open) : child));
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
    // A default says what the server assumes. Sending it would overwrite stored values in an update.
    if (schema.default !== undefined)
      schema.description = `${schema.description ?? ""} Default: ${JSON.stringify(schema.default)}.`.trim();
    delete schema.default;
    // One part of an `allOf` may require what another marks as read-only.
    const readOnly = [...branchesOf(this.document, node)]
      .flatMap(propertiesOf)
      .filter(([, property]) => follow(this.document, property).readOnly);
    for (const part of [schema, ...listOf(schema.allOf).filter(isObject)]) {
      for (const [name] of readOnly) {
        if (isObject(part.properties)) delete part.properties[name];
        if (Array.isArray(part.required)) part.required = part.required.filter((other) => other !== name);
      }
    }
    if (schema.format === "password") schema.writeOnly = true;
    if (node.nullable !== true) return schema;
    if (typeof schema.type !== "string") return { anyOf: [schema, { type: "null" }] };
    const values = Array.isArray(schema.enum) && !schema.enum.includes(null) && { enum: [...schema.enum, null] };
    return { ...schema, type: [schema.type, "null"], ...values };
  }
}
