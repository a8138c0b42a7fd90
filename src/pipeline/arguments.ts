import type { IncomingCall, ResolvedCall } from "../core/call/call.ts";
import { DispatchError } from "../core/call/errors.ts";
import { invalidArguments, invalidClaimError } from "../core/call/outcome.ts";
import { hidePrivate } from "../core/call/private-texts.ts";
import type { Skill } from "../core/registry/skill.ts";
import { NotJson, toJson } from "../core/values/json-value.ts";
import { asPublished, concernsProperty } from "../schema/bound.ts";
import { findUnsafeInteger, withExactNumbers } from "../schema/int64.ts";
import { parseModelArguments, repair } from "../schema/repair.ts";
import type { Validator } from "../schema/validator.ts";
import { describeErrors, type Violation } from "../schema/violations.ts";
import type { Json } from "../util/json.ts";
import { isObject, type JsonObject } from "../util/json.ts";
import { messageOf } from "../util/text.ts";

type Arguments = Pick<ResolvedCall, "args" | "repairs">;

function invalid({ request: { parent } }: IncomingCall, skill: Skill, violations: Violation[]): DispatchError {
  const details = parent
    ? violations.map(({ path, message }) => ({ path, message: hidePrivate(parent.call, message) }))
    : violations;
  return invalidArguments(skill, details);
}

const isRepaired = ({ request: { author = "program" } }: IncomingCall) => author !== "program";

/** A private copy of the arguments as a JSON object, so that defaults never land in the caller's own object. */
export function readArguments(incoming: IncomingCall, skill: Skill, sent: unknown): Arguments {
  if (typeof sent !== "string" || !(isRepaired(incoming) || sent === "")) return { args: copy(incoming, skill, sent) };
  const { value, repairs } = parseModelArguments(sent);
  if (value !== undefined) return { args: copy(incoming, skill, value), repairs };
  throw invalid(incoming, skill, [{ path: "", message: "expected one JSON object, got text that is not valid JSON" }]);
}

function copy(incoming: IncomingCall, skill: Skill, sent: unknown): JsonObject {
  let value: Json;
  try {
    value = toJson(sent ?? {});
  } catch (error) {
    if (error instanceof NotJson && error.tooLarge)
      throw new DispatchError("TOO_LARGE", `The argument object ${error.message}. Send less.`);
    throw invalid(incoming, skill, [{ path: error instanceof NotJson ? error.path : "", message: messageOf(error) }]);
  }
  if (isObject(value)) return value;
  const got = Array.isArray(value) ? "an array" : `a ${typeof value}`;
  throw invalid(incoming, skill, [{ path: "", message: `expected an object, got ${got}` }]);
}

/** A model's arguments have often been through an MCP client or a framework that rounds large integers. */
function refuseRounded(incoming: IncomingCall, { skill, args }: ResolvedCall): void {
  const path = findUnsafeInteger(args, skill.parameters);
  if (path === undefined) return;
  const message = "is an integer past 2^53, which may have lost digits on its way here. Send its digits as a string";
  throw invalid(incoming, skill, [{ path, message }]);
}

/** Fills in defaults, repairs what a model got wrong, and throws if the arguments still fail. */
export function validateArguments(incoming: IncomingCall, sent: ResolvedCall, validator: Validator): ResolvedCall {
  const { parent } = incoming.request;
  const isModels = isRepaired(incoming);
  const { skill, args, repairs = [] } = sent;
  if (isModels) refuseRounded(incoming, sent);
  const errors = validator.errors(args);
  if (!errors) return sent;
  if (errors.some((error) => concernsProperty(error, skill.bound))) throw invalidClaimError(skill);
  const withNumbers = parent && (withExactNumbers(args, skill.parameters) as JsonObject | undefined);
  if (withNumbers) return validateArguments(incoming, { ...sent, args: withNumbers }, validator);
  const repaired = isModels ? repair(args, validator) : undefined;
  if (!repaired) {
    const published = errors.map((error) => asPublished(error, skill.bound));
    throw invalid(incoming, skill, describeErrors(published, skill.unlogged));
  }
  // Repair parses text into structure, which must pass the same limits as any other.
  return { ...sent, args: copy(incoming, skill, repaired.args), repairs: [...repairs, ...repaired.repairs] };
}
