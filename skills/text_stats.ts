import type { TextStatsArgs, TextStatsResult } from "./types.generated.ts";

// Python's idea of a line break and of white space, both of which differ from JavaScript's.
const BREAKS = "\n\v\f\r\x1c-\x1e\x85\u2028\u2029";
const SPACES = `${BREAKS}\t\x1f \xa0\u1680\u2000-\u200a\u202f\u205f\u3000`;
const WORD = new RegExp(`[^${SPACES}]+`, "g");
const LINE_END = new RegExp(`\r\n|[${BREAKS}]|[^${BREAKS}]$`, "g");
const SURROGATE_PAIR = /[\ud800-\udbff][\udc00-\udfff]/g;

/** Keeps no list of the matches, which for a long text would be several times its size. */
function count(pattern: RegExp, text: string): number {
  let matches = 0;
  while (pattern.test(text)) matches++;
  return matches;
}

export function run({ text }: TextStatsArgs): TextStatsResult {
  return { chars: text.length - count(SURROGATE_PAIR, text), words: count(WORD, text), lines: count(LINE_END, text) };
}
