import type { Call } from "../core/call.ts";
import { DispatchError } from "../core/errors.ts";
import { NotJson, toJson } from "../core/json-value.ts";
import { hideWriteOnly } from "../core/outcome.ts";
import { doubtfulInteger, withExactNumbers } from "../schema/int64.ts";
import { parseModelArguments, repair } from "../schema/repair.ts";
import type { Validator } from "../schema/validator.ts";
import { describeErrors, summarize, type Violation } from "../schema/violations.ts";
import { isObject, type JsonObject } from "../util/json.ts";
import { messageOf } from "../util/text.ts";

function invalid(call: Call, violations: Violation[]): DispatchError {
  const { parent } = call.request;
  const details = parent
    ? violations.map(({ path, message }) => ({ path, message: hideWriteOnly(parent, message) }))
    : violations;
  return new DispatchError("INVALID_ARGS", `Invalid arguments for "${call.skill.record.name}": ${summarize(details)}`, {
    details,
  });
}

/** A private copy of the arguments as a JSON object, so that defaults never land in the caller's own object. */
export function readArguments(call: Call, raw: unknown): JsonObject {
  let value = raw;
  if (typeof raw === "string" && (call.request.repair || raw === "")) {
    ({ value, repairs: call.repairs } = parseModelArguments(raw));
    if (value === undefined) {
      call.repairs = undefined;
      throw invalid(call, [{ path: "", message: "expected one JSON object, got text that is not valid JSON" }]);
    }
  }
  try {
    value = toJson(value ?? {});
  } catch (error) {
    if (error instanceof NotJson && error.tooLarge) {
      throw new DispatchError("TOO_LARGE", `The argument object ${error.message}. Send less.`);
    }
    throw invalid(call, [{ path: error instanceof NotJson ? error.path : "", message: messageOf(error) }]);
  }
  if (isObject(value)) return value;
  throw invalid(call, [
    { path: "", message: `expected an object, got ${Array.isArray(value) ? "an array" : `a ${typeof value}`}` },
  ]);
}

/** A model's arguments have often been through an MCP client or a framework that rounds large integers. */
function refuseRounded(call: Call): void {
  const path = doubtfulInteger(call.args, call.skill.parameters);
  if (path === undefined) return;
  const message = "is an integer past 2^53, which may have lost digits on its way here. Send its digits as a string";
  throw invalid(call, [{ path, message }]);
}

/** Fills in defaults, repairs what a model got wrong, and throws if the arguments still fail. */
export function validateArguments(call: Call, validator: Validator): void {
  if (call.request.repair) refuseRounded(call);
  const errors = validator.errors(call.args);
  if (!errors) return;
  const withNumbers = call.request.parent && withExactNumbers(call.args, call.skill.parameters);
  if (withNumbers) {
    call.args = withNumbers as JsonObject;
    return void validateArguments(call, validator);
  }
  const repaired = call.request.repair ? repair(call.args, validator) : undefined;
  if (!repaired) throw invalid(call, describeErrors(errors, call.skill.writeOnly));
  // Repair parses text into structure, which must pass the same limits as any other.
  call.args = readArguments(call, repaired.args);
  call.repairs = [...(call.repairs ?? []), ...repaired.repairs];
}
