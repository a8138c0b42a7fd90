// Merges one manifest over another, and keeps for each value the place where it was written.

import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { rootOf } from "../settings/settings.ts";
import { isObject, type Json, type JsonObject, pointerTo, valueAt } from "../util/json.ts";
import { require } from "../util/package.ts";
import type { ManifestFile } from "./manifest-file.ts";

export interface Placed {
  value: Json;
  file: ManifestFile;
  pointer: string;
  /** For a value that comes of two files: its members or items. */
  parts?: Map<string, Placed>;
}

type Identify = (item: Placed) => Json | undefined;

/** One path in files of two roots names two things, and one package the same. */
function inclusionOf({ value, file }: Placed): string {
  const { prefix = "", from } = isObject(value) ? value : { from: value };
  const path = resolve(rootOf(file.path), `${from}`);
  return `${prefix} ${/[*?[{]/.test(`${from}`) || existsSync(path) ? path : from}`;
}

/** What tells the items of these top-level lists apart. Replacing one would silently drop a pack or a policy. */
const IDENTITIES: Record<string, Identify> = {
  "/include": inclusionOf,
  "/hooks": ({ value }) => valueAt(value, ["entry"]),
};

const nameOf: Identify = ({ value }) => valueAt(value, ["name"]);
const versionOf = ({ value }: Placed) => valueAt(value, ["version"]);

const partsOf = ({ value, file, pointer, parts }: Placed): Map<string, Placed> =>
  new Map(
    parts ??
      Object.entries(value as JsonObject).map(([key, part]) => [
        key,
        { value: part, file, pointer: pointerTo(pointer, key) },
      ]),
  );

function mergeObjects(base: Placed, over: Placed): Placed {
  const parts = partsOf(base);
  for (const [key, part] of partsOf(over)) {
    const earlier = parts.get(key);
    if (part.value === null) parts.delete(key);
    else parts.set(key, earlier ? merge(earlier, part) : part);
  }
  return { ...over, parts, value: Object.fromEntries([...parts].map(([key, { value }]) => [key, value])) };
}

function servedAmong(versions: Placed[]): Placed | undefined {
  const { compare, valid } = require("semver") as typeof import("semver");
  const numberOf = (item: Placed) => valid(`${versionOf(item)}`) ?? "0.0.0";
  const isOff = ({ value }: Placed) => Number(valueAt(value, ["enabled"]) === false || !!valueAt(value, ["canary"]));
  return versions.toSorted((a, b) => isOff(a) - isOff(b) || compare(numberOf(b), numberOf(a)))[0];
}

function mergeLists(base: Placed, over: Placed, identify: Identify): Placed {
  const inherited = [...partsOf(base).values()];
  const items = [...inherited];
  const changed = new Set<number>();
  const own = [...partsOf(over).values()];
  for (const item of own) {
    const identity = identify(item);
    const isNamesake = (other: Placed) => identify(other) === identity;
    const namesakes = [...inherited.entries()].filter(([, each]) => isNamesake(each));
    const version = versionOf(item);
    const targets = namesakes.filter(([, each]) => !version || (versionOf(each) ?? version) === version);
    // A second item for one target is kept apart, so that the duplicate is reported.
    const isRepeat = targets.some(([index]) => changed.has(index) && !versionOf(inherited[index] as Placed));
    for (const [index] of isRepeat ? [] : targets) {
      items[index] = merge(items[index] as Placed, item);
      changed.add(index);
    }
    if (targets.length > 0 && !isRepeat) continue;
    // A new version starts as a copy of the one that is served, or it would be a way round that one's approval.
    const served = version ? servedAmong(inherited.filter(isNamesake)) : undefined;
    const forAllVersions = own.filter((each) => isNamesake(each) && !versionOf(each));
    items.push(served ? [...forAllVersions, item].reduce(merge, served) : item);
  }
  return { ...over, parts: new Map(items.map((item, at) => [`${at}`, item])), value: items.map(({ value }) => value) };
}

/** Objects merge by key, and a null removes one. Lists of named items merge by name. Anything else is replaced. */
export function merge(base: Placed, over: Placed): Placed {
  if (isObject(base.value) && isObject(over.value)) return mergeObjects(base, over);
  if (!Array.isArray(base.value) || !Array.isArray(over.value) || base.value.length === 0) return over;
  const identify = IDENTITIES[over.pointer] ?? nameOf;
  const areNamed = [...partsOf(base).values(), ...partsOf(over).values()].every(
    (item) => typeof identify(item) === "string",
  );
  return areNamed ? mergeLists(base, over, identify) : over;
}

/** The file that has the value at these keys, and the pointer to it there. */
export function placeOf(placed: Placed, keys: string[]): { file: ManifestFile; pointer: string } {
  const part = keys.length > 0 ? placed.parts?.get(keys[0] as string) : undefined;
  return part ? placeOf(part, keys.slice(1)) : { file: placed.file, pointer: keys.reduce(pointerTo, placed.pointer) };
}
