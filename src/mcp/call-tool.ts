import type { CallRequest } from "../core/call.ts";
import type { CallResult } from "../core/call-result.ts";
import { blocksOf, isBinaryValue } from "../core/content.ts";
import { bounded, renderForModel } from "../core/render.ts";
import type { JsonSchema } from "../schema/walk.ts";
import type { Service } from "../service.ts";
import type { Json, JsonObject } from "../util/json.ts";
import { defined } from "../util/json.ts";

export interface ToolResult {
  content: JsonObject[];
  structuredContent?: Json;
  isError?: boolean;
  _meta: JsonObject;
}

/** The text is for the model and is bounded. The structured content is for programs and is whole. */
function toolResult(outcome: CallResult, limit: number, hasOutputSchema: boolean): ToolResult {
  const { ok, skill, callId, version, repairs, job } = outcome;
  const result = outcome.ok ? outcome.result : null;
  const _meta = { "skill-dispatcher/call": { ok, skill, callId } as JsonObject };
  if (!outcome.ok || version || repairs || job)
    Object.assign(
      _meta["skill-dispatcher/call"],
      defined({ error: outcome.ok ? undefined : outcome.error, version, repairs, job }),
    );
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
  return { content, ...((hasOutputSchema || isBinaryValue(result)) && { structuredContent: result }), _meta };
}

/** A `tools/call`, whether or not it came through the SDK. `returns` is that of the tool that the client named. */
export async function callTool(
  { pipeline, settings }: Service,
  name: string,
  args: unknown,
  { origin, view, signal, onProgress }: Pick<CallRequest, "origin" | "view" | "signal" | "onProgress">,
  listedAs = view.skill(name),
): Promise<{ result: ToolResult; returns?: JsonSchema }> {
  const returns = listedAs?.record.returns;
  const outcome = await pipeline.call(name, args, { origin, view, signal, onProgress, repair: true });
  return { result: toolResult(outcome, settings.modelTextLength, returns !== undefined), returns };
}
