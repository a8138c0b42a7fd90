import { callersSkills } from "../agent/callers-skills.ts";
import type { Call } from "../core/call/call.ts";
import { DispatchError, SkillError } from "../core/call/errors.ts";
import { endWaiting } from "../core/call/outcome.ts";
import { isWaiting } from "../core/call/waiting.ts";
import type { Registry } from "../core/registry/registry.ts";
import { childOrigin } from "../pipeline/nested-calls.ts";
import type { Pipeline } from "../pipeline/pipeline.ts";
import { isObject, type Json } from "../util/json.ts";
import { sandboxIn } from "./pack.ts";
import { programOf, withoutWrapper } from "./program.ts";
import type { SavedViews } from "./views.ts";

/** What `run_code` takes. */
const MAX_PROGRAM_LENGTH = 100_000;

/** It is a call of `run_code`, so that the sandbox's own approval, hooks and limits apply. */
export async function runSaved(
  { registry, pipeline }: { registry: Registry; pipeline: Pipeline },
  views: SavedViews,
  call: Call,
  code: string,
): Promise<Json> {
  const { caller } = call.origin;
  const { name } = call.skill.record;
  const sandbox = sandboxIn(registry.scopeOf(caller).view());
  if (!sandbox) throw new SkillError(`"${name}" has not run: its caller may no longer use saved skills.`);
  if (views.isTaken(name, caller))
    throw new SkillError(`"${name}" has not run: its name is no longer available. Save it under another.`);
  const program = programOf(code, call.args);
  if (program.length > MAX_PROGRAM_LENGTH)
    throw new SkillError(
      `The code and the arguments, escaped as text inside it, pass ${MAX_PROGRAM_LENGTH} characters. Send less.`,
    );

  const latestView = () => views.withSandbox(callersSkills(call, registry, true), sandbox);
  const outcome = await pipeline.dispatch(
    sandbox.name,
    { code: program },
    {
      origin: { ...childOrigin(call), approved: false },
      parent: { call, relation: "chosen" },
      view: latestView(),
      latestView,
      signal: call.lifetime,
      author: call.request.author,
      timeoutMs: call.request.timeoutMs,
    },
  );
  if (isWaiting(outcome)) throw endWaiting(call, outcome.job, outcome.stop ?? { hasActed: false });
  if (!outcome.ok) throw DispatchError.from({ ...outcome.error, message: withoutWrapper(outcome.error.message) });
  // A hook may have given an answer of its own.
  if (!isObject(outcome.result) || outcome.result.result === undefined) return outcome.result;
  // The program always returns a value, so a note can only say that it did not await its calls.
  if (outcome.result.note) throw new SkillError(`${outcome.result.note}`);
  return outcome.result.result;
}
