import type { Node, ParseError } from "jsonc-parser";
import { errorAt, type Finding, warningAt } from "../schema/finding.ts";
import { type Json, parseJson, pointerKeys, pointerTo } from "../util/json.ts";
import { losesPrecision } from "../util/large-integers.ts";
import { SetupError } from "../util/setup-error.ts";
import { messageOf } from "../util/text.ts";
import { readTextFile } from "../util/text-file.ts";
import { hasComments, jsonc, SYNTAX, syntaxRemedy, toPlainJson } from "./json-syntax.ts";
import type { Problem } from "./problem.ts";

/** The key of a limit, which has to stay a number and does no harm if it is rounded. */
const LIMIT_KEY = /"((exclusiveM|m)(in|ax)imum|max(Length|Items|Properties)|multipleOf|calls|concurrency)"\s*:\s*$/;
const READ_AS_TEXT = "This integer is past 2^53, so it is read as a string to keep its digits. Put it in quotes.";

/** A file that declares skills. Positions are worked out only when there is something to report. */
export class ManifestFile {
  readonly value?: Json;
  /** What kept the file from being read or parsed. */
  readonly problems: Problem[] = [];
  readonly warnings: Problem[] = [];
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
      this.#text = readTextFile(path, "This file");
    } catch (error) {
      this.problems.push(this.locate(errorAt("", unreadable(error))));
      return;
    }
    // Most files are plain JSON, for which the engine's own parser is many times faster.
    this.value = this.#parse(this.#text) ?? this.#parse(toPlainJson(this.#text)) ?? this.#parseLeniently();
  }

  get hasComments(): boolean {
    return hasComments(this.#text);
  }

  /** The file in which a value is written. */
  pathOf(_pointer: string): string {
    return this.path;
  }

  /** The files that it is made of, from the first base to itself. */
  get chain(): ManifestFile[] {
    return [this];
  }

  locate({ severity, pointer, message, place }: Finding): Problem {
    if (place) return { severity, ...place, message };
    this.#tree ??= jsonc().parseTree(this.#text, [], SYNTAX);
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

  #parse(json: string | undefined): Json | undefined {
    if (json === undefined) return undefined;
    const quoted: number[] = [];
    const value = parseJson(json, (digits, offset) => {
      const keepsAsText = losesPrecision(digits) && !LIMIT_KEY.test(json.slice(Math.max(0, offset - 100), offset));
      if (keepsAsText) quoted.push(offset);
      return keepsAsText;
    });
    if (value !== undefined) this.warnings.push(...quoted.map((offset) => this.#at(offset, "warning", READ_AS_TEXT)));
    return value;
  }

  /** Reports each line's first syntax error, and recovers what it can so that other problems show at once too. */
  #parseLeniently(): Json | undefined {
    const errors: ParseError[] = [];
    const value = jsonc().parse(this.#text, errors, SYNTAX);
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
  if (error instanceof SetupError) return error.message;
  return (error as NodeJS.ErrnoException).code === "ENOENT"
    ? 'There is no such file. Create it with "skill-dispatcher init", or name another with --registry.'
    : `Cannot read this file: ${messageOf(error)}. Name a JSON file that this user may read.`;
}
