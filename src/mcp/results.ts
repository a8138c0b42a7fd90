import { blocksOf } from "../core/content.ts";
import { bounded, renderForModel } from "../core/render.ts";
import type { CallResult } from "../core/types.ts";
import { once } from "../util/async.ts";
import type { Json, JsonObject } from "../util/json.ts";
import { packageVersion } from "../util/package.ts";

export const INVALID_PARAMS = -32602;

export interface ToolResult {
  content: JsonObject[];
  structuredContent?: Json;
  isError?: boolean;
  _meta: JsonObject;
}

/** The text is for the model and is bounded. The structured content is for programs and is whole. */
export function toolResult(outcome: CallResult, limit: number, hasOutputSchema: boolean): ToolResult {
  const { result = null, ...rest } = outcome as CallResult & { result?: Json };
  const _meta = { "skill-dispatcher/call": rest as unknown as Json };
  const blocks = blocksOf(result);
  if (!blocks) {
    const content = [{ type: "text", text: renderForModel(outcome, limit) }];
    // Some clients hold even an error's structured content to the output schema.
    return outcome.ok ? { content, structuredContent: result, _meta } : { content, isError: true, _meta };
  }
  const share = Math.max(200, Math.floor(limit / blocks.filter(({ type }) => type === "text").length));
  const content = blocks.map((block) =>
    block.type === "text" ? { ...block, text: bounded(`${block.text}`, share) } : block,
  );
  return { content, ...(hasOutputSchema && { structuredContent: result }), _meta };
}

export const serverInfo = once(() => ({ name: "skill-dispatcher", version: packageVersion() }));
