import { SourceMap } from "node:module";
import { type TransformFailure, transform } from "esbuild";
import { SkillError } from "skill-dispatcher";
import { clip } from "../parts.ts";

export interface Program {
  /** An expression that gives an async function. */
  code: string;
  /** Where in the source an error with this stack was thrown. */
  locationOf(stack: string): string;
}

/** Strips the types. The source's first line is the second of what is compiled. */
export async function compile(source: string): Promise<Program> {
  const lines = source.split(/\r\n?|\n/);
  const at = (line: number) => {
    const within = Math.min(Math.max(line, 1), lines.length);
    return `line ${within} (${clip(lines[within - 1]?.trim() ?? "", 200)})`;
  };
  try {
    const { code, map } = await transform(`(async () => {\n${source}\n})`, {
      loader: "ts",
      target: "es2023",
      sourcemap: true,
      sourcesContent: false,
    });
    const locationOf = (stack: string) => {
      const [, line, column] = /\bcode\.js:(\d+):(\d+)/.exec(stack) ?? [];
      const entry = line ? new SourceMap(JSON.parse(map)).findEntry(Number(line) - 1, Number(column) - 1) : {};
      return "originalLine" in entry ? ` at ${at(Number(entry.originalLine))}` : "";
    };
    return { code, locationOf };
  } catch (failure) {
    const [error] = (failure as TransformFailure).errors ?? [];
    if (!error?.location) throw failure;
    const isModule = /^\s*(import|export)\b/.test(error.location.lineText);
    const advice = isModule ? " There are no imports or exports: write the body of a function." : "";
    throw new SkillError(`Syntax error at ${at(error.location.line - 1)}: ${error.text}.${advice} Nothing has run.`);
  }
}
