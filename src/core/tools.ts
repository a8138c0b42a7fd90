import { abridged } from "../schema/abridged.ts";
import { geminiSchema } from "../schema/gemini.ts";
import { mcpOutputSchema, mcpSchema } from "../schema/mcp.ts";
import { portableSchema } from "../schema/portable.ts";
import type { JsonSchema } from "../schema/walk.ts";
import { defined, type JsonObject } from "../util/json.ts";
import { DispatchError } from "./errors.ts";
import type { Family } from "./layer.ts";
import type { Skill } from "./skill.ts";

/** A skill as a model sees it. */
export interface Tool {
  name: string;
  description: string;
  parameters: JsonSchema;
}

/** A skill with a broken schema is left out, since it would make a provider or a client refuse the whole list. */
const usable = (families: readonly Family[]): Skill[] =>
  families.map(({ stable }) => stable).filter((skill) => skill.schemaErrors.length === 0);

export const modelTools = (families: readonly Family[]): Tool[] =>
  usable(families).map(({ record: { name, description }, publishedParameters: parameters }) => ({
    name,
    description,
    parameters: portableSchema(abridged(parameters)).schema,
  }));

export const mcpTools = (families: readonly Family[]) =>
  usable(families).map(({ record: { name, title, description, returns, readOnly }, publishedParameters: parameters }) =>
    defined({
      name,
      title,
      description,
      inputSchema: { ...mcpSchema(abridged(parameters)), type: "object" as const },
      outputSchema: returns && mcpOutputSchema(returns),
      annotations: readOnly
        ? { readOnlyHint: true, destructiveHint: false, idempotentHint: true }
        : { readOnlyHint: false },
    }),
  );

function geminiTools(families: readonly Family[]) {
  const functionDeclarations = modelTools(families).map(({ parameters, ...tool }) => {
    const schema = geminiSchema(parameters);
    return schema.properties ? { ...tool, parameters: schema } : tool;
  });
  return functionDeclarations.length > 0 ? [{ functionDeclarations }] : [];
}

const FORMATS = {
  openai: (families) => modelTools(families).map((tool) => ({ type: "function", function: tool })),
  // Left out, `strict` would make this API demand every optional parameter.
  "openai-responses": (families) => modelTools(families).map((tool) => ({ type: "function", ...tool, strict: false })),
  anthropic: (families) =>
    modelTools(families).map(({ parameters, ...tool }) => ({ ...tool, input_schema: parameters })),
  gemini: geminiTools,
  mcp: mcpTools,
} satisfies Record<string, (families: readonly Family[]) => object[]>;

export type ToolFormat = keyof typeof FORMATS;
export const TOOL_FORMATS = Object.keys(FORMATS);

/** The value of a provider's `tools` field. */
export function toolsAs(families: readonly Family[], format: string): JsonObject[] {
  if (!TOOL_FORMATS.includes(format))
    throw new DispatchError("INVALID_REQUEST", `The format must be one of ${TOOL_FORMATS.join(", ")}.`);
  return FORMATS[format as ToolFormat](families) as JsonObject[];
}
