import Module from "node:module";
import { dirname, resolve } from "node:path";
import { require } from "../util/package.ts";
import { isFile } from "../util/sources.ts";
import { readTextFile } from "../util/text-file.ts";
import { candidatesFor } from "./candidates.ts";
import { transpileForRequire } from "./compile.ts";
import { isTypeScript } from "./module-url.ts";

type ResolveFilename = (request: string, parent?: Module, ...rest: unknown[]) => string;
type Compiling = Module & { _compile(code: string, file: string): void };

/** Lets TypeScript `require` TypeScript. It changes only what would otherwise fail, and leaves another loader's hooks alone. */
export function installRequireHooks(): void {
  if (require.extensions[".ts"]) return;
  for (const extension of [".ts", ".cts", ".tsx"]) {
    const value = (module: Compiling, file: string) =>
      module._compile(transpileForRequire(file, readTextFile(file)), file);
    // Hidden from the list of extensions that every `require` tries.
    Object.defineProperty(require.extensions, extension, { value, writable: true, configurable: true });
  }
  const loader = Module as unknown as { _resolveFilename: ResolveFilename };
  const resolveFilename = loader._resolveFilename;
  loader._resolveFilename = (request, parent, ...rest) => {
    const isOurs = request.startsWith(".") && parent?.filename && isTypeScript(parent.filename);
    try {
      return resolveFilename.call(Module, request, parent, ...rest);
    } catch (error) {
      const found = isOurs && candidatesFor(resolve(dirname(parent.filename), request)).find(isFile);
      if (found) return found;
      throw error;
    }
  };
}
