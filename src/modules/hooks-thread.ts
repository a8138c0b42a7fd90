// Where Node has no sound `registerHooks`, it runs this module in a thread of its own.
import type { InitializeHook, LoadHook, ResolveHook } from "node:module";
import type { MessagePort } from "node:worker_threads";
// Node 22 cannot `require` an ES module in this thread, so this one is not left until its first use.
import { resolve as resolveImport } from "import-meta-resolve";
import { createHooks } from "./import-hooks.ts";

// Node offers these hooks no place for state but the module itself.
let hooks: ReturnType<typeof createHooks>;

export const initialize: InitializeHook<MessagePort> = (port) => {
  hooks = createHooks(port, resolveImport);
};
export const resolve: ResolveHook = (...args) => hooks.resolve(...args);
export const load: LoadHook = (...args) => hooks.load(...args);
