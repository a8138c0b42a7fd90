// Where `registerHooks` is missing or broken, Node runs this module in a thread of its own.
import type { InitializeHook, LoadHook, ResolveHook } from "node:module";
import type { MessagePort } from "node:worker_threads";
// Imported eagerly, because Node 22 cannot `require` an ES module in this thread.
import { resolve as resolveImport } from "import-meta-resolve";
import { createHooks } from "./import-hooks.ts";

// Module-level state, since Node gives these hooks nowhere else to keep it.
let hooks: ReturnType<typeof createHooks>;

export const initialize: InitializeHook<MessagePort> = (port) => {
  hooks = createHooks(port, resolveImport);
};
export const resolve: ResolveHook = (...args) => hooks.resolve(...args);
export const load: LoadHook = (...args) => hooks.load(...args);
