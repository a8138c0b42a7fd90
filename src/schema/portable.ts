import { isObject, type Json, listOf } from "../util/json.ts";
import { branchesOf, type JsonSchema, mapSubschemas, propertiesOf, resolveRef } from "./walk.ts";

/** Inlining can grow a schema exponentially. Past this many references, the rest are cut short. */
const MAX_INLINED = 200;
const ONLY_FOR_VALIDATORS = [
  "$schema",
  "$id",
  "$anchor",
  "$comment",
  "$defs",
  "definitions",
  "$dynamicAnchor",
  "$dynamicRef",
  "discriminator",
];
const ROOT_COMBINATORS = ["allOf", "anyOf", "oneOf", "not", "if", "then", "else", "enum", "const", "dependentSchemas"];

export interface Portable {
  schema: JsonSchema;
  /** The constraints that were lost in the conversion. */
  losses: Set<string>;
}
const union = (options: Json[]): Json => {
  const distinct = [...new Map(options.map((option) => [JSON.stringify(option), option])).values()];
  return distinct.length === 1 ? (distinct[0] as Json) : { anyOf: distinct };
};

/** One object with the parameters of every branch. Only those that every valid call has are required. */
export function flattenRoot(root: JsonSchema): JsonSchema {
  const options = new Map<string, Json[]>();
  for (const branch of branchesOf(root, root)) {
    for (const [name, property] of propertiesOf(branch)) options.set(name, [...(options.get(name) ?? []), property]);
  }
  const requiredBy = (node: Json | undefined, depth: number): Json[] =>
    isObject(node) && depth < 8
      ? [
          ...listOf(node.required),
          ...[resolveRef(root, node.$ref), ...listOf(node.allOf)].flatMap((part) => requiredBy(part, depth + 1)),
        ]
      : [];
  const required = [...new Set(requiredBy(root, 0))];
  const own = new Map(propertiesOf(root));
  const properties = Object.fromEntries([...options].map(([name, all]) => [name, own.get(name) ?? union(all)]));
  const rest = Object.entries(root).filter(([keyword]) => ![...ROOT_COMBINATORS, "$ref", "required"].includes(keyword));
  return { ...Object.fromEntries(rest), type: "object", properties, ...(required.length > 0 && { required }) };
}

/**
 * A copy of a skill's parameters that model providers accept: a plain object at the root, no references, and no array
 * without `items`. It may allow more than the original does, and validation stays on the original.
 */
export function portableSchema(root: JsonSchema): Portable {
  const losses = new Set(
    ROOT_COMBINATORS.filter((keyword) => keyword in root).map((keyword) => `"${keyword}" at the root`),
  );
  let inlined = 0;
  const convert = (node: Json, path: Json[]): JsonSchema => {
    if (!isObject(node)) return {};
    const { $ref, ...rest } = node;
    if ($ref !== undefined) {
      const target = resolveRef(root, $ref);
      if (isObject(target) && !path.includes(target) && inlined++ < MAX_INLINED)
        return convert({ ...target, ...rest }, [...path, target]);
      losses.add("the inside of a recursive or external $ref");
      return convert({ ...(isObject(target) && target.type !== undefined && { type: target.type }), ...rest }, path);
    }
    for (const keyword of ONLY_FOR_VALIDATORS) delete rest[keyword];
    const tuple = rest.prefixItems ?? rest.items;
    if (Array.isArray(tuple)) {
      losses.add("the order of a tuple's items");
      const others = [rest.prefixItems ? rest.items : rest.additionalItems].filter(isObject);
      rest.items = tuple.length > 0 ? union([...tuple, ...others]) : (others[0] ?? {});
      delete rest.prefixItems;
      delete rest.additionalItems;
    }
    const copy = mapSubschemas(rest, (child, pointer) =>
      /^\/(additional|unevaluated)Properties|^\/dependencies/.test(pointer) && !isObject(child)
        ? child
        : convert(child, path),
    );
    const types = [copy.type].flat();
    if (types.includes("array")) copy.items ??= {};
    if (types.includes("object")) copy.properties ??= {};
    return copy;
  };
  return { schema: convert(flattenRoot(root), [root]), losses };
}
