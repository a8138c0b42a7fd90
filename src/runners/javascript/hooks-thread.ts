// Where Node has no `registerHooks`, it runs this module in a thread of its own.
import type { InitializeHook, LoadHook, ResolveHook } from "node:module";
import type { MessagePort } from "node:worker_threads";
import { createHooks } from "./import-hooks.ts";

// Node offers these hooks no place for state but the module itself.
let hooks: ReturnType<typeof createHooks>;

export const initialize: InitializeHook<MessagePort> = (port) => {
  hooks = createHooks(port);
};
export const resolve: ResolveHook = (...args) => hooks.resolve(...args);
export const load: LoadHook = (...args) => hooks.load(...args);
