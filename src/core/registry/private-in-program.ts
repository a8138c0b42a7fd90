// A program has the arguments of its calls in a text, where no schema marks the private ones. Where a value stands in
// it cannot be told, so the name of a private parameter makes all of it private.

import { isObject, type Json } from "../../util/json.ts";
import { runsCode, savesSkills } from "./registry.ts";
import type { Skill } from "./skill.ts";
import type { View } from "./view.ts";

type Marking = "writeOnly" | "unlogged";

/** What is left of a name however a model spells it. */
export const lettersOf = (text: string) => text.toLowerCase().replace(/[\s_-]/g, "");

export const wordsIn = (value: Json): string[] =>
  JSON.stringify(value)
    .replace(/\\[nrt]/g, " ")
    .match(/[\p{L}\p{N}_-]+/gu) ?? [];

/** The words of each name. Of hidden skills too, since a model may guess at one. No model writes a bound argument. */
const namesMarked = (marking: Marking) => (view: View) => {
  const layers = new Set(view.families.map(({ layer }) => layer));
  const skills = [...layers].flatMap((layer) => layer.reachable()).flatMap(({ versions }) => versions);
  const names = new Set(skills.flatMap((skill) => [...skill[marking]].filter((name) => !skill.bound.includes(name))));
  return [...names].map((name) => wordsIn(name).map(lettersOf)).filter(({ length }) => length > 0);
};

const PRIVATE_NAMES = { writeOnly: namesMarked("writeOnly"), unlogged: namesMarked("unlogged") };

export function namesPrivateParameter(words: string[], view: View, marking: Marking): boolean {
  if (words.length === 0) return false;
  const names = (view.parts?.shared ?? view).derive(PRIVATE_NAMES[marking], PRIVATE_NAMES[marking]);
  const written = new Set(words.map(lettersOf));
  return names.some((name) => name.every((word) => written.has(word)));
}

export const takesProgram = ({ record }: Skill): boolean => runsCode(record) || savesSkills(record);

/** None if the skill takes no program. In malformed arguments, it may stand anywhere. */
export const programWords = (skill: Skill, args: Json): string[] =>
  takesProgram(skill) ? wordsIn(isObject(args) && typeof args.code === "string" ? args.code : args) : [];
