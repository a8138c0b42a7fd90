import { randomUUID } from "node:crypto";
import { MAX_VALUE_SIZE } from "../../core/values/json-value.ts";
import { stringifyLike, withRoundedInt64 } from "../../schema/int64.ts";
import type { JsonSchema } from "../../schema/walk.ts";
import type { JsonObject } from "../../util/json.ts";
import { quoteLargeIntegers } from "../../util/large-integers.ts";

// Message encoding for both transports. The official client would round an integer past 2^53 in either direction.

export const MAX_MESSAGE_LENGTH = MAX_VALUE_SIZE;
export const TOO_LONG = `It sent a message of over ${MAX_MESSAGE_LENGTH} characters.`;

const VERBATIM = randomUUID();
const WRAPPED = new RegExp(`\\{"${VERBATIM}":"([\\w-]*)"\\}`);

/** Arguments with a 64-bit integer pass through the client already serialized, and `outgoing` unwraps them. */
export function exactArguments(args: JsonObject, schema: JsonSchema): JsonObject {
  const shape = withRoundedInt64(args, schema);
  return shape ? { [VERBATIM]: Buffer.from(stringifyLike(args, shape)).toString("base64url") } : args;
}

export const outgoing = (json: string): string =>
  json.includes(VERBATIM) ? json.replace(WRAPPED, (_, text) => Buffer.from(text, "base64url").toString()) : json;

export const incoming = (json: string): string => quoteLargeIntegers(json, () => true);

const MESSAGES_PER_MS = 5;
const MIN_PAUSE_MS = 20;
const MAX_PAUSE_MS = 1000;

/** Throttles a server's unsolicited output, so that a flood does not block the event loop. */
export class OutputThrottle {
  #count = 0;

  record(length: number): void {
    this.#count += 1 + length / 1000;
  }

  /** How long to stop reading now. */
  pauseMs(): number {
    const delayMs = this.#count / MESSAGES_PER_MS;
    if (delayMs < MIN_PAUSE_MS) return 0;
    this.#count = 0;
    return Math.min(delayMs, MAX_PAUSE_MS);
  }
}
