// The statements of a skill, from its record or from a .sql file, each with its source location.

import { resolve } from "node:path";
import type { Finding, SourceLocation } from "../../schema/finding.ts";
import { errorAt } from "../../schema/finding.ts";
import { parseTemplate } from "../../templates/template.ts";
import { SetupError } from "../../util/setup-error.ts";
import { messageOf } from "../../util/text.ts";
import { readTextFile } from "../../util/text-file.ts";
import type { SqlDialect } from "./driver.ts";
import { MARKER, maskLiterals, statementsIn } from "./sql-text.ts";

const MAX_FILE_LENGTH = 1_000_000;
const MAX_STATEMENTS = 100;
const FILE_POINTER = "/sql/file";

export interface QuerySource {
  text: string;
  pointer: string;
  /** Undefined for a statement that is inline in the record. */
  locationOf(offset: number): SourceLocation | undefined;
}

export interface Queries {
  sources: QuerySource[];
  findings: Finding[];
}

export function inlineQueries(query: string | string[]): Queries {
  const pointerOf = (index: number) => (Array.isArray(query) ? `/sql/query/${index}` : "/sql/query");
  const sources = [query]
    .flat()
    .map((text, index) => ({ text, pointer: pointerOf(index), locationOf: () => undefined }));
  return { sources, findings: [] };
}

function unreadable(error: unknown, file: string, root: string): string {
  if (error instanceof SetupError) return error.message;
  const { code } = error as NodeJS.ErrnoException;
  return code === "ENOENT"
    ? `There is no file ${file}. Paths start from ${root}.`
    : `${file} cannot be read (${code}). Name a file.`;
}

export function queriesInFile(file: string, root: string, dialect: SqlDialect): Queries {
  const path = resolve(root, file);
  const refused = (message: string, place?: SourceLocation): Queries => ({
    sources: [],
    findings: [{ ...errorAt(FILE_POINTER, message), place }],
  });
  let text: string;
  try {
    // A line break inside a quoted text would otherwise depend on who saved the file.
    text = readTextFile(path, file).replace(/\r\n?/g, "\n");
  } catch (error) {
    return refused(unreadable(error, file, root));
  }
  if (text.length > MAX_FILE_LENGTH) return refused(`${file} has more than ${MAX_FILE_LENGTH} characters. Shorten it.`);
  const locationOf = (offset: number): SourceLocation => {
    const lines = text.slice(0, offset).split("\n");
    return { file: path, line: lines.length, column: (lines.at(-1) as string).length + 1 };
  };
  let masked: string;
  try {
    const parts = parseTemplate(text);
    masked = parts.map((part) => (typeof part === "string" ? part : MARKER.repeat(part.writtenLength))).join("");
  } catch (error) {
    return refused(`Bad template: ${messageOf(error)}. Correct it.`, locationOf((error as { offset: number }).offset));
  }
  const ranges = statementsIn(maskLiterals(masked, dialect), dialect);
  if (ranges.length === 0 || ranges.length > MAX_STATEMENTS)
    return refused(`${file} has ${ranges.length} statements. Write from 1 to ${MAX_STATEMENTS}.`, locationOf(0));
  const sources = ranges.map(([start, end]) => ({
    text: text.slice(start, end),
    pointer: FILE_POINTER,
    locationOf: (offset: number) => locationOf(start + offset),
  }));
  return { sources, findings: [] };
}
