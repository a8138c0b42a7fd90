// What a server says of a tool beside its name and schemas.

import { areIcons } from "../../core/values/content.ts";
import { toJson } from "../../core/values/json-value.ts";
import type { SkillFields } from "../../core/values/types.ts";
import { defined, isObject, type Json, type JsonObject, valueAt } from "../../util/json.ts";

/** These describe the exchange with the server, or are ours to write. */
const RESERVED_META = /^(io\.modelcontextprotocol\/(serverInfo|related-task|subscriptionId)$|skill-dispatcher\/)/;

const unlessEmpty = <Value extends object>(value: Value) => (Object.keys(value).length > 0 ? value : undefined);

type Scrub = (text: string) => string;

/** Undefined for a value that is too large or too deep, which must not cost a tool or its result. */
function scrubbed<Value>(value: Value, scrub: Scrub): Value | undefined {
  try {
    return toJson(value, scrub) as Value;
  } catch {
    return undefined;
  }
}

/** The part of a `_meta` that is meant for whoever uses the tool. */
export function ownMeta(meta: Json | undefined, scrub: Scrub): JsonObject | undefined {
  const entries = isObject(meta) ? Object.entries(meta).filter(([key]) => !RESERVED_META.test(key)) : [];
  return entries.length > 0 ? scrubbed(Object.fromEntries(entries), scrub) : undefined;
}

/** Invalid icons are left out, since they would make a client refuse the whole list. */
export const forClients = ({ icons, _meta }: JsonObject, scrub: Scrub): SkillFields["forClients"] =>
  unlessEmpty(defined({ icons: areIcons(icons) ? scrubbed(icons, scrub) : undefined, _meta: ownMeta(_meta, scrub) }));

export function trustedHints(tool: JsonObject): Pick<SkillFields, "readOnly" | "idempotent" | "annotations"> {
  const hint = (name: string) => {
    const value = valueAt(tool, ["annotations", name]);
    return typeof value === "boolean" ? value : undefined;
  };
  const readOnly = hint("readOnlyHint") || undefined;
  const annotations = defined({ destructiveHint: hint("destructiveHint"), openWorldHint: hint("openWorldHint") });
  return { readOnly, idempotent: readOnly ? undefined : hint("idempotentHint"), annotations: unlessEmpty(annotations) };
}
