import type { HookFunction } from "../core/call/hook.ts";
import { Hook, HookCode } from "../core/call/hook.ts";
import type { Code } from "../core/registry/loadable.ts";
import { Mistake } from "../core/registry/loadable.ts";
import type { Host } from "../kinds/kind.ts";
import type { HookRecord } from "../manifest/shape.ts";
import { EntryCode } from "../modules/entry-code.ts";
import type { Entry } from "../modules/resolve-entry.ts";
import { errorAt } from "../schema/finding.ts";
import type { Slot } from "./slot.ts";
import { servingIn, settled, succeeding } from "./slot.ts";
/** By entry. Only a hook's code has a last good version: what it covers is always as the manifest says now. */
export type HookSlots = Map<string, Slot<HookCode>>;

export function createHookCode(written: string, { settings, modules, sourcesGrew }: Host): HookCode {
  const codeFor = (entry: Entry) => {
    if (!entry.file?.endsWith(".py")) return modules.functionAt(entry) as Code<HookFunction>;
    throw new Mistake(
      errorAt("/entry", "A hook runs in the service's own thread. Write it in TypeScript or JavaScript."),
    );
  };
  return new HookCode(`The hook ${written}`, new EntryCode(written, settings.paths.root, codeFor, sourcesGrew));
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
    slots.set(entry, succeeding(old && servingIn(old), latest));
  }
  return slots;
}

/** The hooks as they are to serve, once the edits that have loaded have taken over. */
export function settleHooks(records: HookRecord[], slots: HookSlots): Hook[] {
  for (const [entry, slot] of slots) slots.set(entry, settled(slot));
  return records.map((record) => new Hook(servingIn(slots.get(record.entry) as Slot<HookCode>) as HookCode, record));
}
