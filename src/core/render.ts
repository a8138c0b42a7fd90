import { isObject, type JsonObject } from "../util/json.ts";
import { head } from "../util/text.ts";
import type { CallResult } from "./call-result.ts";
import { blocksOf } from "./content.ts";

export const DEFAULT_MODEL_TEXT_LENGTH = 8000;

/** At most `limit` characters, the note included. */
export function bounded(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const note = (shown: number) =>
    `\n[Cut after ${shown} of ${text.length} characters. To see the rest, ask for less: a narrower range, a filter or a page.]`;
  const shown = head(text, Math.max(0, limit - note(limit).length));
  return shown + note(shown.length);
}

function blockText({ type, text, mimeType, resource, uri }: JsonObject): string {
  if (isObject(resource))
    return `${resource.text ?? `[resource ${[resource.uri, resource.mimeType ?? []].flat().join(", ")}]`}`;
  return `${text ?? `[${type} ${uri ?? mimeType}]`}`;
}

/** An outcome as text for a model, on every surface. Programs get the whole JSON value instead. */
export function renderForModel(outcome: CallResult, limit = DEFAULT_MODEL_TEXT_LENGTH): string {
  if (!outcome.ok) return bounded(`${outcome.error.code}: ${outcome.error.message}`, limit);
  const { result } = outcome;
  return bounded(
    typeof result === "string" ? result : (blocksOf(result)?.map(blockText).join("\n") ?? JSON.stringify(result)),
    limit,
  );
}
