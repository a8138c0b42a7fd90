import { hash, randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, extname, join } from "node:path";
import { compileFunction } from "node:vm";
import type { Loader, TransformFailure, TransformOptions } from "esbuild";
import { packageVersion, require } from "../util/package.ts";
import { isFile } from "../util/sources.ts";
import { isTypeScript } from "./module-url.ts";
import { markTypeExports } from "./type-exports.ts";

function isCommonJs(text: string): boolean {
  try {
    compileFunction(text.replace(/^#!.*/, ""), ["exports", "require", "module", "__filename", "__dirname"]);
    return true;
  } catch {
    return false;
  }
}

const LOADERS: Record<string, Loader> = {
  ".json": "json",
  ".ts": "ts",
  ".mts": "ts",
  ".cts": "ts",
  ".tsx": "tsx",
  ".jsx": "jsx",
};
const RUNTIME_OPTIONS = /^(experimentalDecorators|useDefineForClassFields|target|jsx.*)$/;

/**
 * The options of the nearest tsconfig.json that affect run time. They concern only classes and JSX, so other files skip
 * the lookup.
 */
function tsconfigOptions(file: string, text: string): TransformOptions {
  if (!/\.[jt]sx$/.test(file) && !(/\.[cm]?ts$/.test(file) && /\bclass\b/.test(text))) return {};
  const { getTsconfig } = require("get-tsconfig") as typeof import("get-tsconfig");
  const options = Object.entries(getTsconfig(dirname(file))?.config.compilerOptions ?? {});
  return {
    tsconfigRaw: { compilerOptions: Object.fromEntries(options.filter(([name]) => RUNTIME_OPTIONS.test(name))) },
  };
}

/** Compiles with a source map, so that stack lines match the source. A syntax error names its line. */
export function transpile(file: string, text: string, options: TransformOptions = {}): string {
  const { transformSync } = require("esbuild") as typeof import("esbuild");
  try {
    const { code } = transformSync(text, {
      loader: LOADERS[extname(file)] ?? "js",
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
      ...options,
    });
    return code;
  } catch (failure) {
    const [error] = (failure as TransformFailure).errors ?? [];
    if (!error?.location) throw failure;
    throw new SyntaxError(`${file}:${error.location.line}:${error.location.column + 1}: ${error.text}`);
  }
}

export const transpileForRequire = (file: string, text: string): string =>
  transpile(file, text, { ...tsconfigOptions(file, text), format: "cjs", define: {}, banner: "" });

/** Starting the compiler dominates start-up time, so each file's latest output is cached on disk. */
function transpileCached(file: string, text: string, folder: string): string {
  const path = join(folder, `${hash("sha256", file).slice(0, 32)}.js`);
  const options = tsconfigOptions(file, text);
  const stamp = `\n// ${packageVersion()} ${hash("sha256", JSON.stringify(options) + text)}`;
  const cached = isFile(path) ? readFileSync(path, "utf8") : "";
  if (cached.endsWith(stamp)) return cached.slice(0, -stamp.length);
  const code = transpile(file, text, options);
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
  if (!/\.m?js$/.test(file))
    return transpileCached(file, isTypeScript(file) ? markTypeExports(file, text) : text, cacheFolder);
  return file.endsWith(".js") && isCommonJs(text) ? undefined : text;
}
