import { dirname } from "node:path";
import { compileFunction } from "node:vm";
import type { TransformFailure } from "esbuild";
import { require } from "../../util/package.ts";

function isCommonJs(text: string): boolean {
  try {
    compileFunction(text.replace(/^#!.*/, ""), ["exports", "require", "module", "__filename", "__dirname"]);
    return true;
  } catch {
    return false;
  }
}

/** Compiles with a source map, so that stack lines match the source. A syntax error names its line. */
export function transpile(file: string, text: string): string {
  const { transformSync } = require("esbuild") as typeof import("esbuild");
  try {
    const { code } = transformSync(text, {
      loader: file.endsWith(".json") ? "json" : /\.m?ts$/.test(file) ? "ts" : "js",
      format: "esm",
      target: "node20.19",
      charset: "utf8",
      sourcefile: file,
      sourcemap: "inline",
      sourcesContent: false,
      // TypeScript that was written for CommonJS expects these three.
      define: {
        __filename: JSON.stringify(file),
        __dirname: JSON.stringify(dirname(file)),
        require: "__projectRequire",
      },
      banner:
        'import { createRequire as __createRequire } from "node:module"; const __projectRequire = __createRequire(import.meta.url);',
    });
    return code;
  } catch (failure) {
    const [error] = (failure as TransformFailure).errors ?? [];
    if (!error?.location) throw failure;
    throw new SyntaxError(`${file}:${error.location.line}:${error.location.column + 1}: ${error.text}`);
  }
}

/** A project file as an ES module, or undefined for CommonJS. Its own syntax decides, not a package.json. */
export function compileModule(file: string, text: string): string | undefined {
  if (!/\.m?js$/.test(file)) return transpile(file, text);
  return file.endsWith(".js") && isCommonJs(text) ? undefined : text;
}
