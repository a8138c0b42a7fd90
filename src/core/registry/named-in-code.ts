// A program for `run_code` carries the arguments of its calls in a text, where no schema marks the private ones.

import type { Family } from "./layer.ts";
import type { Skill } from "./skill.ts";

interface Skills {
  find(name: string): Family | undefined;
}

export const wordsOf = (code: string): Set<string> => new Set(code.match(/[\p{L}\p{N}_-]+/gu));

/** The skills that a text may call if it is such a program, which reaches them through `skills`. */
export function skillsNamedIn(text: string, skills: Skills): Skill[] {
  if (!text.includes("skills")) return [];
  return [...wordsOf(text)].flatMap((word) => skills.find(word)?.versions ?? []);
}
