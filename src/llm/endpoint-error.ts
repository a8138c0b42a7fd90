// What an endpoint's error says, in whichever shape it came.
import { REDACTED } from "../core/values/secrets.ts";
import { isObject, type Json, type JsonObject, parseJson, valueAt } from "../util/json.ts";

/** A gateway may stand behind another. */
const MAX_GATEWAYS = 4;
/** A provider may quote the key that the gateway sent it, which is none of the secrets that we know. */
const PROVIDER_KEY = /\b(sk-|AIza)[\w*-]{8,}/g;

/** Providers send `{ error }`, `[{ error }]`, `{ message }`, `{ detail }` or plain text. */
function unwrapped(body: Json): JsonObject & { message: string } {
  const [first] = [typeof body === "string" ? parseJson(body) : body].flat();
  const error = isObject(first) ? (first.error ?? first) : body;
  const fields = isObject(error) ? error : {};
  const message = fields.message ?? fields.msg ?? fields.detail ?? error;
  return { ...fields, message: typeof message === "string" ? message : JSON.stringify(message) };
}

/**
 * An error body, or its text, as one object with a `message`. A gateway's own message may say only that its provider
 * failed, so the provider's error in `metadata.raw` takes its place, and its `code` and `param` win.
 */
export function errorIn(body: Json, gateways = 0): JsonObject & { message: string } {
  const { metadata, ...error } = unwrapped(body);
  const raw = valueAt(metadata, ["raw"]);
  if (!raw || gateways === MAX_GATEWAYS) return error;
  const cause = errorIn(raw, gateways + 1);
  const said = cause.message.replace(PROVIDER_KEY, REDACTED);
  const provider = valueAt(metadata, ["provider_name"]);
  const isVague = /^provider returned (an )?error\.?$/i.test(error.message);
  const context = isVague ? provider : error.message;
  return {
    ...error,
    code: cause.code ?? error.code ?? null,
    param: cause.param ?? error.param ?? null,
    message: context && context !== cause.message ? `${context}: ${said}` : said,
  };
}
