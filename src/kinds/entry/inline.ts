import { Context } from "../../core/call/context.ts";
import type { Handler, Runner } from "../../core/call/runner.ts";
import type { UserFunction } from "../../core/registry/standard-schema.ts";
import { toJson } from "../../core/values/json-value.ts";
import type { Entry } from "../../modules/resolve-entry.ts";
import type { Settings } from "../../settings/settings.ts";
import type { Host } from "../kind.ts";
import { pathsFor } from "./paths.ts";

/** Calls a function of this thread as `run(args, ctx)`. */
export function inlineHandler(run: UserFunction, { paths }: Settings): Handler {
  const handler: Handler = ({
    id: callId,
    args,
    origin: { caller, threadId },
    skill,
    lifetime,
    useService,
    isDryRun,
  }) => {
    const data = { callId, caller, threadId, config: skill.record.config, paths: pathsFor(paths, caller) };
    const context = new Context(data, lifetime, useService);
    // The handler gets a copy of its own, since the arguments are logged and stored after it has run.
    return isDryRun ? run.checkArguments?.(toJson(args)) : run(toJson(args), context);
  };
  return Object.assign(handler, { convertsArguments: run.checkArguments !== undefined });
}

export function inlineRunner(entry: Entry, { modules, settings }: Host): Runner {
  const code = modules.functionAt(entry);
  return { ...code, load: async () => inlineHandler(await code.load(), settings) };
}
