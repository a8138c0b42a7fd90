import { abridged } from "../../schema/abridged.ts";
import { withFileHints } from "../../schema/files.ts";
import { geminiSchema } from "../../schema/gemini.ts";
import { mcpInputSchema, mcpOutputSchema } from "../../schema/mcp.ts";
import { portableSchema } from "../../schema/portable.ts";
import type { JsonSchema } from "../../schema/walk.ts";
import { defined, type JsonObject } from "../../util/json.ts";
import { DispatchError } from "../call/errors.ts";
import type { Family } from "./layer.ts";
import { mayNeedApproval } from "./reach.ts";
import type { Skill } from "./skill.ts";

export const REQUEST_UPLOAD = "request_upload";
const FILE_HINT = "The fileId of a file";

/** A skill as a model sees it. */
export interface Tool {
  name: string;
  description: string;
  parameters: JsonSchema;
}

/** A skill with a broken schema is left out, since it would make a provider or a client refuse the whole list. */
const usable = (families: readonly Family[]) => families.filter(({ stable }) => stable.schemaErrors.length === 0);

const parametersForModel = ({ publishedParameters, takesFiles }: Skill, fileHint: string) =>
  takesFiles ? withFileHints(abridged(publishedParameters), fileHint) : abridged(publishedParameters);

export const modelTools = (families: readonly Family[]): Tool[] =>
  usable(families).map(({ stable }) => ({
    name: stable.record.name,
    description: stable.record.description,
    parameters: portableSchema(parametersForModel(stable, FILE_HINT)).schema,
  }));

function mcpTool(family: Family, keepsAllOf: boolean) {
  const { record } = family.stable;
  const parameters = parametersForModel(
    family.stable,
    `${FILE_HINT}. For one that the user has, call ${REQUEST_UPLOAD}`,
  );
  const { name, title, description, returns, readOnly, idempotent, annotations, forClients } = record;
  const needsApproval = mayNeedApproval(family);
  const how = record.approval === true ? "needs" : "may need";
  return defined({
    name,
    title,
    description: needsApproval ? `${description}\n\nA call ${how} a person's approval before it runs.` : description,
    inputSchema: mcpInputSchema(parameters, { keepsAllOf }),
    outputSchema: returns && mcpOutputSchema(returns),
    annotations: readOnly
      ? { ...annotations, readOnlyHint: true, destructiveHint: false, idempotentHint: true }
      : defined({ ...annotations, readOnlyHint: false, idempotentHint: idempotent }),
    icons: forClients?.icons,
    _meta: needsApproval ? { ...forClients?._meta, "skill-dispatcher/approval": true } : forClients?._meta,
  });
}

export const mcpTools = (families: readonly Family[], { isModern = false } = {}) =>
  usable(families).map((family) => mcpTool(family, isModern));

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
