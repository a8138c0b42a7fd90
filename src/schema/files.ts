// Parameters with "format": "file".

import { isObject, type Json, type JsonObject, pointerTo } from "../util/json.ts";
import { branchesOf, type JsonSchema, mapSubschemas, schemasUnder, typesOf } from "./walk.ts";

const isFile = ({ format }: JsonSchema) => format === "file";

export const hasFileParameters = (schema: JsonSchema): boolean => JSON.stringify(schema).includes('"format":"file"');

const verdicts = new WeakMap<JsonSchema, boolean>();

/** Keeps a large argument that can hold no file from being walked. */
function mayHoldFile(node: JsonSchema): boolean {
  if (!verdicts.has(node)) verdicts.set(node, /"format":"file"|"\$ref":/.test(JSON.stringify(node)));
  return verdicts.get(node) as boolean;
}

/** A place in the arguments where the schema takes a file. */
export interface FileArgument {
  pointer: string;
  value: Json;
  /** Another branch of its schema takes ordinary text. */
  mayBeText: boolean;
  replace(value: Json): void;
}

export function fileArguments(args: JsonObject, root: JsonSchema): FileArgument[] {
  const found: FileArgument[] = [];
  function visit(holder: JsonObject, schemas: JsonSchema[], at: string): void {
    for (const [key, value] of Object.entries(holder)) {
      const nodes = schemasUnder(root, schemas, key);
      if (!nodes.some(mayHoldFile)) continue;
      const pointer = pointerTo(at, key);
      const mayBeText = nodes.some((node) => !isFile(node) && typesOf(node).includes("string"));
      const replace = (other: Json) => void Object.assign(holder, { [key]: other });
      if (nodes.some(isFile)) found.push({ pointer, value, mayBeText, replace });
      if (typeof value === "object" && value !== null) visit(value as JsonObject, nodes, pointer);
    }
  }
  visit(args, [...branchesOf(root, root)], "");
  return found;
}

/** A copy that tells a model what to write for a file, since the format means nothing to it. */
export function withFileHints(schema: JsonSchema, hint: string): JsonSchema {
  const copy = mapSubschemas(schema, (child) => (isObject(child) ? withFileHints(child, hint) : child));
  return isFile(copy) ? { ...copy, description: copy.description ? `${copy.description} (${hint})` : hint } : copy;
}
