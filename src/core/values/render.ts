import { isObject, type JsonObject } from "../../util/json.ts";
import { head } from "../../util/text.ts";
import type { CallResult } from "../call/call-result.ts";
import type { Skill } from "../registry/skill.ts";
import { blocksOf } from "./content.ts";

export const DEFAULT_MODEL_TEXT_LENGTH = 8000;

const ASK_FOR_LESS = () => "To see the rest, ask for less: a narrower range, a filter or a page.";

/** At most `limit` characters, beginning at `from`. That includes a note on what is cut, which ends with `advice`. */
export function truncateWithNote(
  text: string,
  limit: number,
  advice: (end: number) => string = ASK_FOR_LESS,
  from = 0,
): string {
  if (text.length - from <= limit) return text.slice(from);
  const note = (end: number) => `\n[Cut after ${end} of ${text.length} characters. ${advice(end)}]`;
  const shown = head(text.slice(from), Math.max(0, limit - note(from + limit).length));
  return shown + note(from + shown.length);
}

function blockText({ type, text, mimeType, resource, uri }: JsonObject): string {
  if (isObject(resource))
    return `${resource.text ?? `[resource ${[resource.uri, resource.mimeType ?? []].flat().join(", ")}]`}`;
  return `${text ?? `[${type} ${uri ?? mimeType}]`}`;
}

/** An outcome as text for a model, on every surface. Programs get the whole JSON value instead. */
export function fullText(outcome: CallResult, skill?: Skill): string {
  if (!outcome.ok) return `${outcome.error.code}: ${outcome.error.message}`;
  const result = skill?.code.unwrap?.(outcome.result) ?? outcome.result;
  return typeof result === "string" ? result : (blocksOf(result)?.map(blockText).join("\n") ?? JSON.stringify(result));
}

export const renderForModel = (outcome: CallResult, limit = DEFAULT_MODEL_TEXT_LENGTH): string =>
  truncateWithNote(fullText(outcome), limit);
