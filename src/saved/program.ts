import { Script } from "node:vm";
import type { TransformFailure } from "esbuild";
import type { JsonObject } from "../util/json.ts";
import { messageOf } from "../util/text.ts";

const OPENING = "return (await (async (args) => { ";

/** An error quotes the line that it happened at. */
export const withoutWrapper = (message: string): string => message.replace(OPENING, "");

/** What `run_code` is given. The saved code keeps its line numbers, and the arguments are only ever a string in it. */
export const programOf = (code: string, args: JsonObject): string =>
  `${OPENING}${code}\n})(JSON.parse(${JSON.stringify(JSON.stringify(args))}))) ?? null;`;

/** Why code does not compile, if it does not. Nothing runs. */
export async function syntaxMistake(code: string): Promise<string | undefined> {
  const { transform } = await import("esbuild");
  try {
    const compiled = await transform(`(async () => { ${programOf(code, {})}\n})`, { loader: "ts", target: "es2023" });
    // esbuild does not look inside regular expressions.
    new Script(compiled.code);
    return undefined;
  } catch (failure) {
    if (failure instanceof SyntaxError) return `${messageOf(failure)}.`;
    const [error] = (failure as TransformFailure).errors ?? [];
    if (!error?.location) throw failure;
    const line = Math.min(error.location.line, code.split("\n").length);
    return `Syntax error at line ${line}: ${error.text}. Write the body of a function, with no imports or exports.`;
  }
}
