// The handler's side of `ctx.step`. The function runs where the handler does, and the service keeps its ending.

import { AsyncLocalStorage } from "node:async_hooks";
import type { Json } from "../../util/json.ts";
import { messageOf } from "../../util/text.ts";
import { toJson } from "../values/json-value.ts";
import { DispatchError, SkillError } from "./errors.ts";
import type { Recorded } from "./journal.ts";

/** The service's side. */
export interface StepRequests {
  /** Gives the step's position if its function is to run, and otherwise how it ended before. */
  beginStep(request: { name: string }): Promise<{ position?: number } & Recorded>;
  endStep(request: { position: number } & Recorded): Promise<void>;
}

/** The context whose step the running code is part of. */
const enclosing = new AsyncLocalStorage<object>();
let openSteps = 0;

export const isInStepOf = (context: object): boolean => openSteps > 0 && enclosing.getStore() === context;

async function runWithin(context: object, work: () => unknown): Promise<unknown> {
  openSteps++;
  try {
    return await enclosing.run(context, work);
  } finally {
    // Before Node 24, an enabled store slows every promise in the process.
    if (--openSteps === 0) enclosing.disable();
  }
}

function asResult(name: string, returned: unknown): Json {
  try {
    return toJson(returned);
  } catch (error) {
    throw new SkillError(`The step "${name}" has run, but its result cannot be kept: ${messageOf(error)}.`);
  }
}

export function recordedError(thrown: unknown): NonNullable<Recorded["error"]> {
  if (thrown instanceof DispatchError) return { name: thrown.name, ...thrown.toJSON() };
  const { name, code } = (thrown instanceof Error ? thrown : {}) as { name?: string; code?: unknown };
  return {
    name,
    message: messageOf(thrown),
    code: typeof code === "string" || typeof code === "number" ? code : undefined,
  };
}

function errorFrom({ name = "Error", code, ...rest }: NonNullable<Recorded["error"]>): Error {
  if (name === "DispatchError" && typeof code === "string") return DispatchError.from({ code, ...rest });
  const Class = name === "SkillError" ? SkillError : Error;
  return Object.assign(new Class(rest.message), { name }, code !== undefined && { code });
}

/** Returns the result or throws the error, as the operation did when it ran. */
export function replayed({ result, error }: Recorded): Json | undefined {
  if (error) throw errorFrom(error);
  return result;
}

export async function runStep(context: object, service: StepRequests, name: string, work: () => unknown) {
  if (typeof work !== "function") throw new TypeError("ctx.step takes a name and a function.");
  const { position, ...ending } = await service.beginStep({ name });
  if (position === undefined) return replayed(ending);
  let result: Json;
  try {
    result = asResult(name, await runWithin(context, work));
  } catch (thrown) {
    const error = recordedError(thrown);
    await service.endStep({ position, error });
    // The first run gets what a replay will, so that a handler which depends on more fails before anyone is asked.
    throw Object.assign(errorFrom(error), thrown instanceof Error && { stack: thrown.stack });
  }
  await service.endStep({ position, result });
  return result;
}
