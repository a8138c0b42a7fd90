import type { JSONVisitor, ParseError } from "jsonc-parser";
import { require } from "../util/package.ts";

export const jsonc = () => require("jsonc-parser") as typeof import("jsonc-parser");

export const SYNTAX = { allowTrailingComma: true };

/** Has spaces in place of comments and trailing commas, so that offsets stay as they are. Undefined for bad syntax. */
export function toPlainJson(text: string): string | undefined {
  const blanks: [offset: number, length: number][] = [];
  let openComma: number | undefined;
  let isBroken = false;
  const onValue = () => {
    openComma = undefined;
  };
  const onEnd = () => {
    if (openComma !== undefined) blanks.push([openComma, 1]);
    openComma = undefined;
  };
  const visitor: JSONVisitor = {
    onComment: (offset, length) => void blanks.push([offset, length]),
    onSeparator: (separator, offset) => {
      openComma = separator === "," ? offset : undefined;
    },
    onLiteralValue: onValue,
    onObjectBegin: onValue,
    onArrayBegin: onValue,
    onObjectEnd: onEnd,
    onArrayEnd: onEnd,
    onError: () => {
      isBroken = true;
    },
  };
  jsonc().visit(text, visitor, SYNTAX);
  if (isBroken) return undefined;
  let plain = "";
  for (const [offset, length] of blanks.sort(([a], [b]) => a - b))
    plain += text.slice(plain.length, offset) + " ".repeat(length);
  return plain + text.slice(plain.length);
}

export function hasComments(text: string): boolean {
  let count = 0;
  jsonc().visit(text, { onComment: () => void count++ }, SYNTAX);
  return count > 0;
}

const SYNTAX_REMEDIES: Record<string, string> = {
  UnexpectedEndOfComment: 'Close the comment with "*/".',
  CommaExpected: "Add a comma before this.",
  ColonExpected: "Add a colon after the key.",
  CloseBraceExpected: 'Close the object with "}".',
  CloseBracketExpected: 'Close the array with "]".',
  EndOfFileExpected: "Remove what follows the end of the manifest.",
  UnexpectedEndOfString: "Close the string on the line where it starts.",
  InvalidEscapeCharacter: String.raw`Write a backslash as \\, or use / in a path.`,
  InvalidCharacter: String.raw`Write a tab or other control character as an escape, such as \t.`,
  PropertyNameExpected: "Expected a key in double quotes.",
  ValueExpected: "Expected a value.",
};

export function syntaxRemedy(text: string, { error, offset, length }: ParseError): string {
  const lookalike = /[“”‘’，：｛｝［］【】\u3000\u00a0\u200b\ufeff]/.exec(text.slice(offset, offset + length))?.[0];
  const kind = jsonc().printParseErrorCode(error);
  if (lookalike && kind === "InvalidSymbol") {
    const code = lookalike.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
    return `"${lookalike}" (U+${code}) only looks like JSON's punctuation or space. Type the plain ASCII one.`;
  }
  if (text[offset] === "#") return 'Begin a comment with "//".';
  return SYNTAX_REMEDIES[kind] ?? "Put keys and text in double quotes; other values are numbers, true, false and null.";
}
