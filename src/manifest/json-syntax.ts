import type { ParseError } from "jsonc-parser";
import { require } from "../util/package.ts";

export const jsonc = () => require("jsonc-parser") as typeof import("jsonc-parser");

const SYNTAX_REMEDIES: Record<string, string> = {
  InvalidCommentToken: "JSON has no comments. Remove this one.",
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
  if (/[}\]]/.test(text[offset] ?? "") && text.slice(0, offset).trimEnd().endsWith(","))
    return "Remove the comma before this.";
  return SYNTAX_REMEDIES[kind] ?? "Put keys and text in double quotes; other values are numbers, true, false and null.";
}
