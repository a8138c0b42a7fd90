import { DispatchError } from "../core/call/errors.ts";

/** An endpoint's error response to a request that it rejected. */
export interface Refusal {
  status?: number;
  /** Its message, with its code and the parameter that it names. */
  said: string;
}

export class ModelError extends DispatchError {
  constructor(
    message: string,
    readonly refusal?: Refusal,
    retryAfterSeconds?: number,
  ) {
    super("LLM_ERROR", message, retryAfterSeconds ? { retryAfterSeconds } : {});
  }
}

/** These statuses are about the key or the load, whatever the message says. */
const NOT_ABOUT_THE_REQUEST = [401, 403, 408, 429];

function refusalText(error: unknown): string {
  const refusal = error instanceof ModelError ? error.refusal : undefined;
  return refusal && !NOT_ABOUT_THE_REQUEST.includes(refusal.status ?? 0) ? refusal.said : "";
}

const TOO_LONG =
  /context[_ ](length|size|window)|maximum context|(prompt|input) is too long|input token count|token limit|range of input length|超[过出长]/i;

export const isTooLong = (error: unknown): boolean => TOO_LONG.test(refusalText(error));

export const isBadRequest = (error: unknown): boolean =>
  error instanceof ModelError && [400, 413, 422].includes(error.refusal?.status ?? 0);

const TOOLS = /\btools?\b|tool[_-](choice|call|use)|function[ _]?call|工具|函数/i;
const UNSUPPORTED =
  /not support|unsupported|support tool|not (enabled|available|allowed|permitted|implemented)|requires --|unrecognized|unknown (field|param|key)|不支持/i;
/** One tool's schema or one earlier call is at fault, and not tools as such. */
const ONE_ITEM = /schema|parameters|(tools|messages)(\[|\.)\d/i;

export function refusesTools(error: unknown): boolean {
  const said = refusalText(error);
  return TOOLS.test(said) && UNSUPPORTED.test(said) && !ONE_ITEM.test(said);
}

/** Servers word this in many ways, and a request without the schema costs little. */
export const mayRefuseFormat = (error: unknown): boolean =>
  !isTooLong(error) && (isBadRequest(error) || /response_format|schema|grammar/i.test(refusalText(error)));

/** Features that some models reject, each with the pattern of the error message that shows it. */
const QUIRKS = {
  noEncryptedReasoning: /\binclude\b|encrypted/i,
  noTemperature: /temperature/i,
  shortCallIds: /(tool.?calls?\b.{0,20}|call_)id\b/i,
};

export type Quirk = keyof typeof QUIRKS;

export const quirksIn = (error: unknown): Quirk[] =>
  isBadRequest(error) ? (Object.keys(QUIRKS) as Quirk[]).filter((quirk) => QUIRKS[quirk].test(refusalText(error))) : [];
