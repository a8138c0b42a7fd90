// What a caller is told when a query fails.

import { DispatchError, SkillError } from "../../core/call/errors.ts";
import { messageOf } from "../../util/text.ts";
import { SqlError, type Work } from "./driver.ts";

export const sentence = (text: string): string => (/[.?]$/.test(text) ? text : `${text}.`);

function lost(error: unknown, name: string, mode: Work["mode"]): DispatchError {
  const what = `The connection to the database "${name}" was lost (${messageOf(error)}).`;
  return mode === "write"
    ? new DispatchError("INTERRUPTED", `${what} Its changes may or may not have been made. Check before you try again.`)
    : new DispatchError("SKILL_UNAVAILABLE", `${what} Try again.`);
}

/** `place` is where in its file the query is, if it has one. */
export function explainFailure(error: unknown, name: string, mode: Work["mode"], place?: string): unknown {
  if (error instanceof DispatchError || error instanceof SkillError) return error;
  if (!(error instanceof SqlError)) return lost(error, name, mode);
  const { kind, isPartial } = error.refusal;
  const words = sentence(error.message);
  const partly = "A part may have been committed before that. Check before you try again.";
  if (kind === "query" && mode !== "explore")
    return new Error(
      `the database refused its query${place ? ` at ${place}` : ""}: ${isPartial ? `${words} ${partly}` : error.message}`,
    );
  const refused = kind === "ours" ? words : `The database refused this: ${words}`;
  if (isPartial) return new SkillError(`${refused} ${partly}`);
  if (kind === "standby")
    return new DispatchError(
      "SKILL_UNAVAILABLE",
      `The database "${name}" takes no writes now: ${words} Nothing was changed.`,
    );
  return kind === "busy"
    ? new DispatchError("SKILL_ERROR", `${refused} Nothing was changed. Try again.`, { retryAfterSeconds: 1 })
    : new SkillError(`${refused} Nothing was changed.`);
}
