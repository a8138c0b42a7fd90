// What a server says of a tool beside its name and schemas.

import { areIcons } from "../../core/values/content.ts";
import { toJson } from "../../core/values/json-value.ts";
import type { SkillFields } from "../../core/values/types.ts";
import { defined, isObject, type Json, type JsonObject, valueAt } from "../../util/json.ts";

/** These describe the exchange with the server, or are ours to write. */
const RESERVED_META = /^(io\.modelcontextprotocol\/(serverInfo|related-task|subscriptionId)$|skill-dispatcher\/)/;

const unlessEmpty = <Value extends object>(value: Value) => (Object.keys(value).length > 0 ? value : undefined);

/** The part of a `_meta` that is meant for whoever uses the tool. */
export function ownMeta(meta: Json | undefined): JsonObject | undefined {
  const entries = isObject(meta) ? Object.entries(meta).filter(([key]) => !RESERVED_META.test(key)) : [];
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** Invalid icons are left out, since they would make a client refuse the whole list. */
export function forClients({ icons, _meta }: JsonObject, scrub: (text: string) => string): SkillFields["forClients"] {
  const extras = unlessEmpty(defined({ icons: areIcons(icons) ? icons : undefined, _meta: ownMeta(_meta) }));
  try {
    return extras && (toJson(extras, scrub) as SkillFields["forClients"]);
  } catch {
    // Too large or too deep, which must not cost the server its tools.
    return undefined;
  }
}

export function trustedHints(tool: JsonObject): Pick<SkillFields, "readOnly" | "idempotent" | "annotations"> {
  const hint = (name: string) => {
    const value = valueAt(tool, ["annotations", name]);
    return typeof value === "boolean" ? value : undefined;
  };
  const readOnly = hint("readOnlyHint") || undefined;
  const annotations = defined({ destructiveHint: hint("destructiveHint"), openWorldHint: hint("openWorldHint") });
  return { readOnly, idempotent: readOnly ? undefined : hint("idempotentHint"), annotations: unlessEmpty(annotations) };
}
