import { type JsonSchema, typesOf, walkSchema } from "../../schema/walk.ts";
import { isLargeInteger } from "../../util/large-integers.ts";

const BOUNDS = { minimum: "exclusiveMinimum", maximum: "exclusiveMaximum" };

/** Converts the keywords that older drafts and some generators write differently. */
function modernise(node: JsonSchema): void {
  if (!Array.isArray(node.required)) delete node.required;
  for (const [bound, exclusive] of Object.entries(BOUNDS)) {
    // The transport has quoted them, as it does any large integer.
    for (const key of [bound, exclusive]) if (isLargeInteger(node[key])) node[key] = Number(node[key]);
    if (node[exclusive] === true && node[bound] !== undefined) node[exclusive] = node[bound];
    if (typeof node[exclusive] === "boolean") delete node[exclusive];
  }
}

/** In most languages a plain integer may be an id past 2^53, which only an int64 takes here. */
function widenInteger(node: JsonSchema): void {
  const isSmall = node.enum || "const" in node || Number.isSafeInteger(node.maximum ?? node.exclusiveMaximum);
  if (typesOf(node).includes("integer") && !isSmall) node.format ??= "int64";
}

/** Adapts a tool's schema so that it validates here as on its server, since the operator cannot edit it. */
export function toolSchema(listed: JsonSchema): JsonSchema {
  const schema = structuredClone(listed);
  walkSchema(schema, modernise);
  walkSchema(schema, widenInteger);
  return schema;
}
