// What a caller is told when a query fails.

import { DispatchError, SkillError } from "../../core/call/errors.ts";
import { messageOf } from "../../util/text.ts";
import { SqlError, type SqlRequest } from "./driver.ts";

export const sentence = (text: string): string => (/[.?]$/.test(text) ? text : `${text}.`);

function lost(error: unknown, name: string, mode: SqlRequest["mode"]): DispatchError {
  const what = `The connection to the database "${name}" was lost (${messageOf(error)}).`;
  return mode === "write"
    ? new DispatchError("INTERRUPTED", `${what} Its changes may or may not have been made. Check before you try again.`)
    : new DispatchError("SKILL_UNAVAILABLE", `${what} Try again.`);
}

/** `location` is the query's file and line, if it has a file. */
export function explainFailure(error: unknown, name: string, mode: SqlRequest["mode"], location?: string): unknown {
  if (error instanceof DispatchError || error instanceof SkillError) return error;
  if (!(error instanceof SqlError)) return lost(error, name, mode);
  const { kind, isPartial } = error.info;
  const reason = sentence(error.message);
  const partly = "A part may have been committed before that. Check before you try again.";
  if (kind === "query" && mode !== "explore")
    return new Error(
      `the database refused its query${location ? ` at ${location}` : ""}: ${isPartial ? `${reason} ${partly}` : error.message}`,
    );
  const refused = kind === "ours" ? reason : `The database refused this: ${reason}`;
  if (isPartial) return new SkillError(`${refused} ${partly}`);
  if (kind === "standby")
    return new DispatchError(
      "SKILL_UNAVAILABLE",
      `The database "${name}" takes no writes now: ${reason} Nothing was changed.`,
    );
  return kind === "busy"
    ? new DispatchError("SKILL_ERROR", `${refused} Nothing was changed. Try again.`, { retryAfterSeconds: 1 })
    : new SkillError(`${refused} Nothing was changed.`);
}
