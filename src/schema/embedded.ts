import { isObject, type Json } from "../util/json.ts";
import { legalName, uniqueName } from "../util/text.ts";
import { type JsonSchema, resolveRef, walkSchema } from "./walk.ts";

/** Moves each definition out under a name of its own, since generators of clients follow references to nothing else. */
function withDefinitionsApart(schema: JsonSchema, name: string): Map<string, JsonSchema> {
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

/** A schema as named ones in the 2020-12 dialect, whose references hold when each sits at `base` and its name. */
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
  const named = withDefinitionsApart(copy, name);
  const places = new Map<Json | undefined, string>();
  for (const [key, part] of named) walkSchema(part, (node, pointer) => places.set(node, key + pointer));
  for (const [node, target] of targets) {
    const place = places.get(target);
    if (place === undefined) delete node.$ref;
    else node.$ref = base + encodeURI(place).replaceAll("#", "%23");
  }
  return Object.fromEntries(named);
}
