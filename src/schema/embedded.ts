import { isObject, type Json } from "../util/json.ts";
import { legalName, uniqueName } from "../util/text.ts";
import { type JsonSchema, resolveRef, walkSchema } from "./walk.ts";

/** Hoists each definition into a named schema, since client generators resolve references only to those. */
function hoistDefinitions(schema: JsonSchema, name: string): Map<string, JsonSchema> {
  const named = new Map([[name, schema]]);
  const taken = new Set([name]);
  for (const holder of named.values()) {
    walkSchema(holder, (node) => {
      for (const [key, definition] of [node.definitions, node.$defs].filter(isObject).flatMap(Object.entries))
        if (isObject(definition)) named.set(uniqueName(`${name}.${legalName(key)}`, taken, Infinity), definition);
      for (const keyword of ["definitions", "$defs"]) delete node[keyword];
    });
  }
  return named;
}

/** Splits a schema into named 2020-12 schemas, whose references resolve when each is placed at `base` + its name. */
export function embeddedSchemas(schema: JsonSchema, name: string, base: string): Record<string, JsonSchema> {
  const copy = structuredClone(schema);
  const targets = new Map<JsonSchema, Json | undefined>();
  walkSchema(copy, (node) => {
    if (typeof node.$ref === "string") targets.set(node, resolveRef(copy, node.$ref.replace(`${copy.$id}`, "") || "#"));
  });
  walkSchema(copy, (node) => {
    for (const keyword of ["$schema", "$id", "$anchor", "discriminator"]) delete node[keyword];
    if (Array.isArray(node.items)) Object.assign(node, { prefixItems: node.items, items: node.additionalItems ?? {} });
    delete node.additionalItems;
  });
  const named = hoistDefinitions(copy, name);
  const locations = new Map<Json | undefined, string>();
  for (const [key, part] of named) walkSchema(part, (node, pointer) => locations.set(node, key + pointer));
  for (const [node, target] of targets) {
    const location = locations.get(target);
    if (location === undefined) delete node.$ref;
    else node.$ref = base + encodeURI(location).replaceAll("#", "%23");
  }
  return Object.fromEntries(named);
}
