import { jsonSchema, type Tool, tool } from "ai";
import type { CallResult } from "../core/call/call-result.ts";
import type { SkillScope } from "../service/api.ts";
import { type AdapterOptions, bridge } from "./bridge.ts";

/** The AI SDK's `tools`. Each one's output is the tagged result, of which the model sees bounded text. */
export function toAiSdkTools(
  skills: SkillScope,
  options: AdapterOptions = {},
): Record<string, Tool<unknown, CallResult>> {
  const entries = bridge(skills, options).map(({ name, description, parameters, call, render }) => [
    name,
    tool<unknown, CallResult>({
      description,
      inputSchema: jsonSchema(parameters),
      execute: (args, { abortSignal }) => call(args, abortSignal),
      toModelOutput: ({ output }) => ({ type: output.ok ? "text" : "error-text", value: render(output) }),
    }),
  ]);
  return Object.fromEntries(entries);
}
