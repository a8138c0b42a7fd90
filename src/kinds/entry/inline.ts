import { type Ask, Context, type SkillFunction } from "../../core/context.ts";
import { toJson } from "../../core/json-value.ts";
import type { Handler } from "../../core/skill.ts";
import { findFunction } from "../../modules/exports.ts";
import { moduleGraph } from "../../modules/module-graph.ts";
import { ModuleUse } from "../../modules/modules.ts";
import { type Entry, loadFailure } from "../../modules/resolve-entry.ts";
import type { JsonObject } from "../../util/json.ts";
import type { Shared } from "../../util/shared.ts";
import { contextData, type Host, type ManifestRunner } from "../kind.ts";

/** Calls a function of this thread as `run(args, ctx)`. */
export const inlineHandler =
  (run: SkillFunction, host: Host): Handler =>
  (args, call) => {
    const ask = ((method, params) => host.services[method](call, params as never)) as Ask;
    // The handler gets a copy of its own, since the arguments are logged and stored after it has run.
    return run(toJson(args) as JsonObject, new Context(contextData(call, host), call, ask));
  };

export function inlineRunner(entry: Entry, modules: Shared<ModuleUse>, host: Host): ManifestRunner {
  let use: ReturnType<typeof modules.acquire> | undefined;
  return {
    pointer: "/entry",
    async load() {
      const module = moduleGraph().import(entry.file as string, host.settings.paths.data);
      use = modules.acquire(module.url, () => new ModuleUse(module, host));
      const exports = await module.exports.catch(loadFailure);
      return inlineHandler(findFunction(exports, entry.functionName), host);
    },
    sources: () => use?.value.module.sources() ?? new Map(),
    release: async () => use?.release(),
  };
}
