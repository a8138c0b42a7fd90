import type { Loadable } from "../core/registry/loadable.ts";
import { isError } from "../schema/finding.ts";
import { hasChanged, type Sources } from "../util/sources.ts";

/** The newest version of a skill or a hook, and whether it answers calls yet. */
export type Slot<Item extends Loadable = Loadable> =
  | { state: "serving"; latest: Item }
  /** An edit that is still loading, or that failed to. */
  | { state: "replacing"; latest: Item; lastGood: Item }
  /** A new version of a name that is being served, until it has loaded. */
  | { state: "pending"; latest: Item };

export function activeVersion<Item extends Loadable>(slot: Slot<Item>): Item | undefined {
  if (slot.state === "pending") return undefined;
  return slot.state === "serving" ? slot.latest : slot.lastGood;
}

export const isBroken = (item: Loadable): boolean => !item.loaded && item.inspect().some(isError);

/** Whether its files have been edited, or it is due another try. */
export const isStale = (item: Loadable): boolean =>
  item.loadError !== undefined || hasChanged(item.code.sources?.() ?? []);

/** Whether some of these files, and no other that it depends on, have been edited. */
export function isStaleOnlyIn(item: Loadable, files: Sources): boolean {
  const edited = [...(item.code.sources?.() ?? [])].filter((source) => hasChanged([source]));
  return edited.length > 0 && edited.every(([path]) => files.has(path));
}

/** Code that never ran has no working version to protect, so no process is started just to test its edit. */
const isUnusedProcess = (serving: Loadable, edited: Loadable) =>
  !serving.hasStartedLoading && edited.code.startsProcess === true && !isBroken(edited);

/** The slot for `latest`, given the version that has been active until now. */
export function nextSlot<Item extends Loadable>(serving: Item | undefined, latest: Item): Slot<Item> {
  const isImmediate = !serving || serving === latest || isUnusedProcess(serving, latest);
  return isImmediate ? { state: "serving", latest } : { state: "replacing", latest, lastGood: serving };
}

/** Makes the newest version the active one, if it has loaded. */
export const promoteIfLoaded = <Item extends Loadable>(slot: Slot<Item>): Slot<Item> =>
  slot.state !== "serving" && slot.latest.loaded ? { state: "serving", latest: slot.latest } : slot;
