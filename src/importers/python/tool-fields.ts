import type { SkillFields } from "../../core/values/types.ts";
import { lostGuards, type MarkedTool } from "../../kinds/entry/python/marked-tool.ts";
import { defined } from "../../util/json.ts";

/** Either the record or the decorator can withdraw a promise that a skill is safe. */
const promised = (before: boolean | undefined, hint: boolean | undefined) =>
  before === false ? false : (hint ?? before);

/** The fields that a tool's decorator gives. What an earlier record has set stays. */
export function toolFields(tool: MarkedTool, before: Partial<SkillFields> = {}): Partial<SkillFields> {
  const { readOnlyHint, idempotentHint, ...others } = tool.hints;
  const annotations = { ...before.annotations, ...others };
  return defined({
    title: before.title ?? tool.title,
    readOnly: promised(before.readOnly, readOnlyHint),
    idempotent: promised(before.idempotent, idempotentHint),
    annotations: Object.keys(annotations).length > 0 ? annotations : undefined,
    timeoutMs: before.timeoutMs ?? tool.timeoutMs,
    asks: tool.asks || before.asks,
    approval: before.approval ?? (tool.needsApproval || undefined),
    enabled: before.enabled ?? (tool.guards.length > 0 ? false : undefined),
  });
}

/** What someone who imports the tool has to know. */
export function toolNotices({ name, enabled }: SkillFields, tool: MarkedTool): string[] {
  const notices = tool.notes.map((note) => `${name}: ${note}.`);
  if (tool.guards.length > 0) {
    const lost = lostGuards(tool.guards);
    notices.push(
      enabled
        ? `${name} stays switched on, though ${lost}.`
        : `${name} is switched off: ${lost}. Make up for that, then set "enabled": true.`,
    );
  } else if (enabled === false) {
    notices.push(
      `${name} stays switched off, as its record says, though no guard was found. To serve it, remove "enabled": false.`,
    );
  }
  return notices;
}
