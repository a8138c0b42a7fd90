import type { HookFunction } from "../core/call/hook.ts";
import { Hook, HookCode } from "../core/call/hook.ts";
import type { Code } from "../core/registry/loadable.ts";
import { PermanentLoadError } from "../core/registry/loadable.ts";
import type { Host } from "../kinds/kind.ts";
import type { HookRecord } from "../manifest/shape.ts";
import { EntryCode } from "../modules/entry-code.ts";
import type { Entry } from "../modules/resolve-entry.ts";
import { errorAt } from "../schema/finding.ts";
import type { Slot } from "./slot.ts";
import { activeVersion, nextSlot, promoteIfLoaded } from "./slot.ts";
/**
 * Keyed by entry. Only a hook's code falls back to a previous version: the skills it covers always follow the current
 * manifest.
 */
export type HookSlots = Map<string, Slot<HookCode>>;

export function createHookCode(written: string, { settings, modules, onSourcesAdded }: Host): HookCode {
  const codeFor = (entry: Entry) => {
    if (!entry.file?.endsWith(".py")) return modules.functionAt(entry) as Code<HookFunction>;
    throw new PermanentLoadError(
      errorAt("/entry", "A hook runs in the service's own thread. Write it in TypeScript or JavaScript."),
    );
  };
  return new HookCode(`The hook ${written}`, new EntryCode(written, settings.paths.root, codeFor, onSourcesAdded));
}

export function planHooks(
  records: HookRecord[],
  before: HookSlots,
  create: (entry: string) => HookCode,
  isStale: (code: HookCode) => boolean,
): HookSlots {
  const slots: HookSlots = new Map();
  for (const entry of new Set(records.map((record) => record.entry))) {
    const old = before.get(entry);
    const latest = old && !isStale(old.latest) ? old.latest : create(entry);
    slots.set(entry, nextSlot(old && activeVersion(old), latest));
  }
  return slots;
}

/** Promotes the edits that have loaded, and returns the hooks to run. */
export function settleHooks(records: HookRecord[], slots: HookSlots): Hook[] {
  for (const [entry, slot] of slots) slots.set(entry, promoteIfLoaded(slot));
  return records.map(
    (record) => new Hook(activeVersion(slots.get(record.entry) as Slot<HookCode>) as HookCode, record),
  );
}
