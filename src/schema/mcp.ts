import { isObject } from "../util/json.ts";
import { isInt64, typesOf } from "./int64.ts";
import { type JsonSchema, propertiesOf, walkSchema } from "./walk.ts";

/** The schema as it was written, but for what MCP clients refuse or would act on. */
export function mcpSchema(schema: JsonSchema): JsonSchema {
  const copy = structuredClone(schema);
  // Clients keep compiled schemas by `$id`, which two skills may share.
  if (!/"\$ref":"[^#]/.test(JSON.stringify(copy))) delete copy.$id;
  walkSchema(copy, (node) => delete node["x-mcp-header"]);
  for (const [name, property] of propertiesOf(copy)) {
    if (!isObject(property)) (copy.properties as JsonSchema)[name] = property ? {} : { not: {} };
  }
  return copy;
}

/** Clients hold a result to this, in which a large integer is a string. */
export function mcpOutputSchema(schema: JsonSchema): JsonSchema {
  const copy = mcpSchema(schema);
  walkSchema(copy, (node) => {
    if (isInt64(node)) node.type = [...typesOf(node), "string"];
  });
  return copy;
}
