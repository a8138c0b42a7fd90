import type { JsonSchema } from "../../schema/walk.ts";
import { branchesOf, parameterNames, propertiesOf, resolveRef } from "../../schema/walk.ts";
import type { Json, JsonObject } from "../../util/json.ts";
import { isObject, listOf, pointerTo } from "../../util/json.ts";
import { dereference } from "./document.ts";

/** By the value of the discriminator's property, the schemas that extend the one at `reference`. */
function subtypesOf(document: JsonObject, reference: string, mapping: JsonObject): Map<string, string> {
  const home = reference.slice(0, reference.lastIndexOf("/"));
  const subtypes = new Map(
    Object.entries(mapping).map(([tag, target]) => [
      tag,
      `${target}`.includes("/") ? `${target}` : `${home}/${target}`,
    ]),
  );
  const base = resolveRef(document, reference);
  for (const [name, schema] of Object.entries(dereference(document, { $ref: home }))) {
    const own = pointerTo(home, name);
    const extendsIt =
      schema !== base &&
      isObject(schema) &&
      schema.allOf &&
      branchesOf(document, { allOf: schema.allOf }).has(base as JsonSchema);
    if (extendsIt && ![...subtypes.values()].includes(own)) subtypes.set(name, own);
  }
  return subtypes;
}

/** A base schema with a `discriminator` stands for all its subtypes, so it gets their properties as optional ones. */
export function withSubtypes(document: JsonObject, reference: string, base: JsonSchema): JsonSchema {
  const { discriminator } = base;
  if (!discriminator || base.oneOf || base.anyOf) return base;
  const { propertyName: tag, mapping } = isObject(discriminator)
    ? discriminator
    : { propertyName: discriminator, mapping: {} };
  const subtypes = subtypesOf(document, reference, isObject(mapping) ? mapping : {});
  if (subtypes.size === 0) return base;
  const properties: JsonObject = Object.fromEntries(propertiesOf(base));
  const added = new Map<string, { forms: Map<string, Json>; notes: string[] }>();
  for (const [value, $ref] of subtypes) {
    const branches = [...branchesOf(document, { $ref })];
    for (const [name, property] of branches.flatMap(propertiesOf).filter(([each]) => !parameterNames(base).has(each))) {
      const entry = added.get(name) ?? { forms: new Map<string, Json>(), notes: [] as string[] };
      const isNeeded = branches.some(({ required }) => listOf(required).includes(name));
      entry.forms.set(JSON.stringify(property), property);
      entry.notes.push(`${isNeeded ? "Required" : "Optional"} where ${tag} is ${JSON.stringify(value)}.`);
      added.set(name, entry);
    }
  }
  for (const [name, { forms, notes }] of added) {
    const [first] = forms.values();
    const form = forms.size === 1 && isObject(first) ? first : { anyOf: [...forms.values()] };
    properties[name] = { ...form, description: [form.description ?? [], notes].flat().join(" ") };
  }
  const tagSchema = dereference(document, properties[`${tag}`]);
  const values = [...subtypes.keys()].map((value) => JSON.stringify(value)).join(", ");
  properties[`${tag}`] = {
    ...tagSchema,
    description: `${tagSchema.description ?? ""} Its subtypes are ${values}.`.trim(),
  };
  return { ...base, properties };
}
