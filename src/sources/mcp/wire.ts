import { randomUUID } from "node:crypto";
import { MAX_VALUE_SIZE } from "../../core/values/json-value.ts";
import { stringifyLike, withRoundedInt64 } from "../../schema/int64.ts";
import type { JsonSchema } from "../../schema/walk.ts";
import type { JsonObject } from "../../util/json.ts";
import { quoteLargeIntegers } from "../../util/large-integers.ts";

// What both transports do to a message's text. The official client would round an integer past 2^53, either way.

export const MAX_MESSAGE_LENGTH = MAX_VALUE_SIZE;
export const TOO_LONG = `It sent a message of over ${MAX_MESSAGE_LENGTH} characters.`;

const VERBATIM = randomUUID();
const WRAPPED = new RegExp(`\\{"${VERBATIM}":"([\\w-]*)"\\}`);

/** Arguments that have a 64-bit integer pass through the client as finished text, which `outgoing` unwraps. */
export function exactArguments(args: JsonObject, schema: JsonSchema): JsonObject {
  const shape = withRoundedInt64(args, schema);
  return shape ? { [VERBATIM]: Buffer.from(stringifyLike(args, shape)).toString("base64url") } : args;
}

export const outgoing = (json: string): string =>
  json.includes(VERBATIM) ? json.replace(WRAPPED, (_, text) => Buffer.from(text, "base64url").toString()) : json;

export const incoming = (json: string): string => quoteLargeIntegers(json, () => true);

const NOISE_A_MS = 5;
const LEAST_REST_MS = 20;
const MOST_REST_MS = 1000;

/** Counts what a server sends that answers nothing, so that a flood is read slowly and leaves the thread to others. */
export class Noise {
  #count = 0;

  hear(length: number): void {
    this.#count += 1 + length / 1000;
  }

  /** How long to stop reading now. */
  restMs(): number {
    const owed = this.#count / NOISE_A_MS;
    if (owed < LEAST_REST_MS) return 0;
    this.#count = 0;
    return Math.min(owed, MOST_REST_MS);
  }
}
