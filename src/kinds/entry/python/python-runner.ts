import { SkillError } from "../../../core/errors.ts";
import { unfitResult } from "../../../core/outcome.ts";
import type { Runner } from "../../../core/runner.ts";
import { type Entry, loadFailure, missingFunction } from "../../../modules/resolve-entry.ts";
import { stringifyLike, withRoundedInt64 } from "../../../schema/int64.ts";
import type { Shared } from "../../../util/shared.ts";
import { hasChanged } from "../../../util/sources.ts";
import type { Host } from "../../kind.ts";
import type { PythonReply } from "./interpreter.ts";
import { PythonPool } from "./python-pool.ts";

const orThrow = ({ error, value }: PythonReply) => (error === undefined ? (value as string[]) : loadFailure(error));

/** Calls a Python function as `run(**args)`. The skills of one module share its interpreters. */
export function pythonRunner(
  { file = "", functionName }: Entry,
  root: string,
  pools: Shared<PythonPool>,
  host: Host,
): Runner {
  const isFresh = (pool: PythonPool) => !pool.failed && !hasChanged(pool.sources);
  const { value: pool, release } = pools.acquire(file, () => new PythonPool(file, root, host), isFresh);
  return {
    pointer: "/entry",
    async load() {
      const functions = orThrow(await pool.loaded);
      if (!functions.includes(functionName)) throw missingFunction(functionName, functions);
      return async (call) => {
        const { args } = call;
        const { value, error, expected, stack, unfit } = await pool.call(
          functionName,
          stringifyLike(args, withRoundedInt64(args, call.skill.parameters)),
          call,
        );
        if (unfit) throw unfitResult(call.skill.record.name, unfit);
        if (error === undefined) return value;
        throw expected ? new SkillError(error) : Object.assign(new Error(error), { stack: stack ?? error });
      };
    },
    warmUp: (call) => pool.reserve(call),
    sources: () => pool.sources,
    release,
  };
}
