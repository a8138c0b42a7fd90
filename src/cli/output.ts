import { relative } from "node:path";
import { formatProblem, type Problem } from "../manifest/problem.ts";
import { visible } from "../util/visible.ts";

/** Stdout is for data alone, so from here on whatever else is written to it, by a skill for one, goes to stderr. */
export function claimStdout() {
  const write = process.stdout.write.bind(process.stdout);
  process.stdout.write = process.stderr.write.bind(process.stderr);
  process.stdout.on("error", ({ code, message }: NodeJS.ErrnoException) => {
    // The reader, such as `head`, has closed the pipe.
    if (code === "EPIPE") return process.exit();
    printErr(`The output could not be written: ${message}`);
    process.exit(1);
  });
  return {
    write: (text: string) => void write(text),
    line: (text: string) => void write(`${text}\n`),
    json: (value: unknown, compact?: boolean) => void write(`${JSON.stringify(value, null, compact ? 0 : 2)}\n`),
    flushed: () =>
      Promise.all([new Promise((done) => write("", done)), new Promise((done) => process.stderr.write("", done))]),
  };
}

export type Output = ReturnType<typeof claimStdout>;

export const printErr = (text: string): void => void process.stderr.write(`${text}\n`);

export const shortPath = (path: string): string =>
  relative(".", path).startsWith("..") ? path : relative(".", path) || ".";

/** A word as it must be typed in a shell. */
export const quoted = (word: string): string =>
  visible(/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

export const problemLine = (problem: Problem): string => formatProblem({ ...problem, file: shortPath(problem.file) });

/** Wrong usage, which exits with 2. */
export class UsageError extends Error {}
