import { readFileSync } from "node:fs";
import type { Node, ParseError } from "jsonc-parser";
import { errorAt, type Finding, warningAt } from "../schema/lint.ts";
import { type Json, parseJson, pointerKeys, pointerTo } from "../util/json.ts";
import { require } from "../util/package.ts";
import { decodeUtf8, messageOf } from "../util/text.ts";

/** A finding with its place in a file. The message ends with the remedy. */
export interface Problem {
  severity: "error" | "warning";
  file: string;
  line: number;
  column: number;
  message: string;
  skill?: string;
}

export const formatProblem = ({ file, line, column, severity, skill, message }: Problem): string =>
  `${file}:${line}:${column}: ${severity}: ${skill ? `${skill}: ` : ""}${message}`;

const jsonc = () => require("jsonc-parser") as typeof import("jsonc-parser");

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

function syntaxRemedy(text: string, { error, offset, length }: ParseError): string {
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

/** A file that declares skills. Positions are worked out only when there is something to report. */
export class ManifestFile {
  readonly value?: Json;
  /** What kept the file from being read or parsed. */
  readonly problems: Problem[] = [];
  readonly #text: string = "";
  #tree?: Node;
  #lineStarts?: number[];

  /** Pass `value` for a file of code, where every problem is placed at the start. */
  constructor(
    readonly path: string,
    value?: Json,
  ) {
    this.value = value;
    if (value !== undefined) return;
    try {
      this.#text = decodeUtf8(readFileSync(path));
      if (this.#text.includes("\0")) throw new TypeError();
    } catch (error) {
      this.#text = "";
      this.problems.push(this.locate(errorAt("", unreadable(error))));
      return;
    }
    this.value = parseJson(this.#text) ?? this.#parseLeniently();
  }

  locate({ severity, pointer, message }: Finding): Problem {
    this.#tree ??= jsonc().parseTree(this.#text);
    let node = this.#tree;
    for (const key of pointerKeys(pointer)) {
      const child =
        node?.type === "array"
          ? node.children?.[Number(key)]
          : node?.children?.findLast((entry) => entry.children?.[0]?.value === key)?.children?.[1];
      if (!child) break;
      node = child;
    }
    return this.#at((node?.parent?.type === "property" ? node.parent : node)?.offset ?? 0, severity, message);
  }

  /** JSON keeps only the last of two equal keys, which silently drops the first. */
  repeatedKeys(): Problem[] {
    const open: Set<string>[] = [];
    const findings: Finding[] = [];
    jsonc().visit(this.#text, {
      onObjectBegin: () => void open.push(new Set()),
      onObjectEnd: () => void open.pop(),
      onObjectProperty: (key, _offset, _length, _line, _column, path) => {
        if (open.at(-1)?.has(key)) {
          const pointer = [...path(), key].reduce<string>(pointerTo, "");
          findings.push(warningAt(pointer, `"${key}" appears twice here, and only this one counts. Remove one.`));
        }
        open.at(-1)?.add(key);
      },
    });
    return findings.map((finding) => this.locate(finding));
  }

  /** Reports each line's first syntax error, and recovers what it can so that other problems show at once too. */
  #parseLeniently(): Json | undefined {
    const errors: ParseError[] = [];
    const value = jsonc().parse(this.#text, errors, { disallowComments: true });
    for (const error of errors) {
      const problem = this.#at(error.offset, "error", `Syntax error: ${syntaxRemedy(this.#text, error)}`);
      if (this.problems.at(-1)?.line !== problem.line && this.problems.length < 20) this.problems.push(problem);
    }
    return value;
  }

  #at(offset: number, severity: Problem["severity"], message: string): Problem {
    this.#lineStarts ??= [0, ...Array.from(this.#text.matchAll(/\r\n?|\n/g), (match) => match.index + match[0].length)];
    const line = this.#lineStarts.findLastIndex((start) => start <= offset);
    return { severity, file: this.path, line: line + 1, column: offset - (this.#lineStarts[line] ?? 0) + 1, message };
  }
}

function unreadable(error: unknown): string {
  if (error instanceof TypeError) return "This file is not UTF-8 text; it may be UTF-16 or GBK. Save it as UTF-8.";
  return (error as NodeJS.ErrnoException).code === "ENOENT"
    ? 'There is no such file. Create it with "skill-dispatcher init", or name another with --registry.'
    : `Cannot read this file: ${messageOf(error)}. Name a JSON file that this user may read.`;
}
