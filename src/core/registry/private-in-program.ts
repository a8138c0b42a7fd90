// A program for `run_code` has the arguments of its calls in a text, where no schema marks the private ones.

import type { Json } from "../../util/json.ts";
import type { Layer } from "./layer.ts";
import { memoizePerLayer } from "./reach.ts";
import { runsCode } from "./registry.ts";
import type { Skill } from "./skill.ts";

type Marking = "writeOnly" | "unlogged";

/** What is left of a name however a model spells it. */
export const lettersOf = (text: string) => text.toLowerCase().replace(/[\s_-]/g, "");

/** Of every skill, since a program may misspell the one that it calls. No program writes a bound argument. */
const namesMarked = (marking: Marking) =>
  memoizePerLayer((_, layer) => {
    const skills = layer.reachable().flatMap(({ versions }) => versions);
    const names = skills.flatMap((skill) => [...skill[marking]].filter((name) => !skill.bound.includes(name)));
    return new Set(names.map(lettersOf));
  });

const PRIVATE_NAMES = { writeOnly: namesMarked("writeOnly"), unlogged: namesMarked("unlogged") };

/** The words of a call's program, and none if its skill runs no program. */
export function programWords({ record }: Skill, args: Json): string[] {
  if (!runsCode(record)) return [];
  const text = JSON.stringify(args).replace(/\\[nrt]/g, " ");
  return text.match(/[\p{L}\p{N}_-]+/gu) ?? [];
}

export function namesPrivateParameter(skill: Skill, layer: Layer, args: Json, marking: Marking): boolean {
  return programWords(skill, args).some((word) => PRIVATE_NAMES[marking](skill, layer).has(lettersOf(word)));
}
