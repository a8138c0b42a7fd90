import { Validator } from "../../schema/validator.ts";
import { describeErrors, summarize } from "../../schema/violations.ts";
import { once } from "../../util/async.ts";
import type { JsonObject } from "../../util/json.ts";
import { DispatchError } from "../call/errors.ts";

/** The schema and parser of one kind of request. The schema is compiled on first use, and is also published. */
export function requestShape<T>(properties: JsonObject, required: string[] = []) {
  const schema = { type: "object", properties, required, additionalProperties: false };
  const validator = once(() => new Validator(schema));
  return {
    schema,
    parse(value: unknown): T {
      const errors = validator().errors(value ?? {});
      if (!errors) return (value ?? {}) as T;
      const details = describeErrors(errors);
      throw new DispatchError("INVALID_REQUEST", `Invalid request: ${summarize(details)}`, { details });
    },
  };
}
