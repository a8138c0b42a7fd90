import type { CallResult } from "../core/call/call-result.ts";
import type { TestedExample } from "../core/values/types.ts";
import { differences } from "./differences.ts";

/** A message for each expectation of an example that the outcome does not meet. */
export function failedExpectations(outcome: CallResult, { result, match, error }: TestedExample): string[] {
  if (error !== undefined) {
    const { code, message = "" } = typeof error === "string" ? { code: error } : error;
    const expected = [code ?? "an error", message && `that says "${message}"`].filter(Boolean).join(" ");
    if (outcome.ok) return [`expected ${expected}, but it succeeded`];
    const isMet = (code ?? outcome.error.code) === outcome.error.code && outcome.error.message.includes(message);
    return isMet ? [] : [`expected ${expected}, got ${outcome.error.code}: ${outcome.error.message}`];
  }
  if (!outcome.ok) return [`${outcome.error.code}: ${outcome.error.message}`];
  return [
    ...(result === undefined ? [] : differences(result, outcome.result, false)),
    ...(match === undefined ? [] : differences(match, outcome.result, true)),
  ];
}
