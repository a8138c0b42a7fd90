import { require } from "../util/package.ts";

export interface Pattern {
  test(text: string): boolean;
  /** False when only the backtracking engine could take the pattern. */
  linear: boolean;
  /** Ajv tells its patterns apart by this. */
  toString(): string;
}

// RE2's \s is ASCII only and its dot stops at \n only. JSON Schema means what JavaScript means.
const SPACE = String.raw`\t-\r \xa0\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}`;
const NOT_SPACE = String.raw`\x00-\x08\x0e-\x1f!-\x9f\xa1-\x{167f}\x{1681}-\x{1fff}\x{200b}-\x{2027}\x{202a}-\x{202e}\x{2030}-\x{205e}\x{2060}-\x{2fff}\x{3001}-\x{fefe}\x{ff00}-\x{10ffff}`;
const IN_CLASS: Record<string, string> = { "\\s": SPACE, "\\S": NOT_SPACE, "\\b": "\\x08", "[": "\\[" };
const OUTSIDE_CLASS: Record<string, string> = {
  "\\s": `[${SPACE}]`,
  "\\S": `[^${SPACE}]`,
  "\\Z": "\\z",
  ".": String.raw`[^\n\r\x{2028}\x{2029}]`,
  "[^]": String.raw`[\x00-\x{10ffff}]`,
  "[]": String.raw`[^\x00-\x{10ffff}]`,
};

function toRe2(source: string): string {
  const translateClass = (body: string) => body.replace(/\\.|\[/gs, (token) => IN_CLASS[token] ?? token);
  return source
    .replace(/\\p\{(?:Script|sc|General_Category|gc)=/gi, (match) => match.slice(0, 3))
    .replace(/\\ud[89ab]\w\w\\ud[c-f]\w\w/gi, (pair) => JSON.parse(`"${pair}"`))
    .replace(/\\.|\[((?:\\.|[^\]\\])*)\]|\./gs, (token, body?: string) => {
      if (token === "." && /^\(\?[a-z]*s/.test(source)) return token;
      return OUTSIDE_CLASS[token] ?? (body === undefined ? token : `[${translateClass(body)}]`);
    });
}

function native(source: string): RegExp {
  try {
    return new RegExp(source, "u");
  } catch {
    // Needless escapes such as \_ are common in real schemas, and legal only without the u flag.
    return new RegExp(source);
  }
}

/** Compiles for linear-time matching where RE2 can. Throws if no engine accepts the pattern. */
export function compilePattern(source: string): Pattern {
  const { RE2JS } = require("re2js") as typeof import("re2js");
  try {
    const compiled = RE2JS.compile(RE2JS.translateRegExp(toRe2(source)));
    return { test: (text) => compiled.test(text), linear: true, toString: () => source };
  } catch {
    const compiled = native(source);
    return { test: (text) => compiled.test(text), linear: false, toString: () => source };
  }
}
