import { hash, randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { compileFunction } from "node:vm";
import type { TransformFailure } from "esbuild";
import { packageVersion, require } from "../util/package.ts";
import { isFile } from "../util/sources.ts";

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

/** Starting the compiler takes longer than the rest of a start, so each file's latest output is kept. */
function transpileOnce(file: string, text: string, folder: string): string {
  const path = join(folder, `${hash("sha256", file).slice(0, 32)}.js`);
  const stamp = `\n// ${packageVersion()} ${hash("sha256", text)}`;
  const kept = isFile(path) ? readFileSync(path, "utf8") : "";
  if (kept.endsWith(stamp)) return kept.slice(0, -stamp.length);
  const code = transpile(file, text);
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const temporary = `${path}.${randomUUID()}`;
    writeFileSync(temporary, code + stamp);
    renameSync(temporary, path);
  } catch {
    // A read-only or full disk only costs the next start its time.
  }
  return code;
}

/** A project file as an ES module, or undefined for CommonJS. Its own syntax decides, not a package.json. */
export function compileModule(file: string, text: string, cacheFolder: string): string | undefined {
  if (file.endsWith(".cjs")) return undefined;
  if (!/\.m?js$/.test(file)) return transpileOnce(file, text, cacheFolder);
  return file.endsWith(".js") && isCommonJs(text) ? undefined : text;
}
