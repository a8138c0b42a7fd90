import { isObject, type Json } from "../util/json.ts";
import { type JsonSchema, resolveRef, walkSchema } from "./walk.ts";

/** A copy in the 2020-12 dialect whose references still hold when it sits at `base` in a larger document. */
export function embeddedSchema(schema: JsonSchema, base: string): JsonSchema {
  const copy = structuredClone(schema);
  const targets = new Map<JsonSchema, Json | undefined>();
  walkSchema(copy, (node) => {
    if (typeof node.$ref === "string") targets.set(node, resolveRef(copy, node.$ref.replace(`${copy.$id}`, "") || "#"));
  });
  const places = new Map<Json | undefined, string>();
  walkSchema(copy, (node) => {
    for (const keyword of ["$schema", "$id", "$anchor", "discriminator"]) delete node[keyword];
    if (Array.isArray(node.items)) Object.assign(node, { prefixItems: node.items, items: node.additionalItems ?? {} });
    if (isObject(node.definitions)) node.$defs = { ...node.definitions, ...(node.$defs as object) };
    for (const keyword of ["definitions", "additionalItems"]) delete node[keyword];
  });
  walkSchema(copy, (node, pointer) => places.set(node, pointer));
  for (const [node, target] of targets) {
    const place = places.get(target);
    if (place === undefined) delete node.$ref;
    else node.$ref = base + encodeURI(place).replaceAll("#", "%23");
  }
  return copy;
}
