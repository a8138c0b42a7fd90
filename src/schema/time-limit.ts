import { createContext, Script } from "node:vm";
import { once } from "../util/async.ts";

const sandbox = once(() => ({ script: new Script("work()"), context: createContext() }));

/** Throws if the work is not done in time. It covers a whole validation, so that many texts cannot add up. */
export function withTimeLimit<T>(timeout: number, work: () => T): T {
  const { script, context } = sandbox();
  try {
    return script.runInContext(Object.assign(context, { work }), { timeout });
  } finally {
    context.work = undefined;
  }
}
