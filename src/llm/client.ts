import { APIConnectionError, APIConnectionTimeoutError, APIError, OpenAI } from "openai";
import { tracing } from "../core/call/tracing.ts";
import type { Network } from "../net/network.ts";
import { retryAfterMs } from "../net/retry-after.ts";
import type { Endpoint } from "../settings/endpoints.ts";
import type { Settings } from "../settings/settings.ts";
import { isObject } from "../util/json.ts";
import { clip, messageOf } from "../util/text.ts";
import { withSizeLimit } from "./bounded-reply.ts";
import { errorIn } from "./endpoint-error.ts";
import { ModelError } from "./refusals.ts";
import { BadReply } from "./types.ts";

/** The wait that the Retry-After headers ask for, if any. */
const requestedWaitMs = (headers: Headers | undefined): number | undefined =>
  Number(headers?.get("retry-after-ms")) || retryAfterMs(headers?.get("retry-after")) || undefined;

/**
 * Rewrites an error body into the shape that the package reads, and disables its retry if the wait would pass the
 * deadline.
 */
async function normalizeErrorResponse(response: Response, deadline: number): Promise<Response> {
  if (response.status < 400) return response;
  const headers = new Headers(response.headers);
  if (performance.now() + (requestedWaitMs(headers) ?? 0) > deadline) headers.set("x-should-retry", "false");
  const text = (await response.text()).trim() || "nothing";
  return new Response(JSON.stringify({ error: errorIn(text) }), { status: response.status, headers });
}

/** For one request. `deadline` is on the clock of `performance.now()`. */
export function createClient({ url, key }: Endpoint, timeoutMs: number, deadline: number, network: Network): OpenAI {
  const [baseURL = "", query] = `${url}`.split("?");
  return new OpenAI({
    baseURL,
    defaultQuery: Object.fromEntries(new URLSearchParams(query)),
    apiKey: "set-below",
    timeout: timeoutMs,
    logLevel: "off",
    // The package adds headers from OPENAI_ variables whatever the URL is, which would hand them to another vendor.
    fetch: (target, init) =>
      network
        .fetch(`${target}`, {
          ...init,
          headers: {
            "content-type": "application/json",
            accept: "application/json",
            ...tracing.tracer?.active(),
            ...(key && { authorization: `Bearer ${key}` }),
          },
        })
        .then(withSizeLimit)
        .then((response) => normalizeErrorResponse(response, deadline)),
  });
}

function rootCause(error: unknown): string {
  const { cause, code } = error as { cause?: unknown; code?: string };
  return cause ? rootCause(cause) : (code ?? messageOf(error));
}

export const timedOut = (timeoutMs: number): string =>
  `The model did not answer within ${timeoutMs} ms. Try again, or raise LLM_TIMEOUT_MS.`;

/** The package raises an error in mid-stream by itself, with the body as it came. */
const causeOf = (error: APIError) => errorIn(isObject(error.error) ? { error: error.error } : error.message);

type Scrub = (text: string) => string;

/** Says which of the key, the URL, the model and the reply is at fault. Text is scrubbed before a cut can split a secret. */
function explainFailure(
  error: unknown,
  { names, url = "", model }: Endpoint,
  settings: Settings,
  scrub: Scrub,
): string {
  if (error instanceof BadReply)
    return `The model endpoint answered with ${clip(scrub(error.message), 500)}. Check ${names.url} and ${names.model}.`;
  if (error instanceof APIConnectionTimeoutError) return timedOut(settings.llmTimeoutMs);
  if (error instanceof APIConnectionError) {
    return `Cannot reach the model endpoint (${rootCause(error)}). Check ${names.url}, and that its server is running.`;
  }
  if (!(error instanceof APIError))
    return `The model endpoint's reply broke off or is not valid (${clip(scrub(rootCause(error)), 200)}). Try again.`;
  const { status } = error;
  const said = clip(scrub(causeOf(error).message), 500);
  if (/failed to parse input/i.test(said)) {
    return `The model wrote a call that its own server could not read, often to a tool that does not exist. Try a stronger ${names.model}. It said: ${said}`;
  }
  // The endpoint's own words are left out here, because they often quote part of the key.
  if (status === 401 || (status === 403 && /key|token|credential|密钥|^nothing$/i.test(said)))
    return `The model endpoint refused the key (HTTP ${status}). Check ${names.key}.`;
  if (/model/i.test(said) && (status === 404 || /not (exist|found)|unknown model|invalid model/i.test(said))) {
    return `The endpoint does not have the model "${model}". Check ${names.model}. It said: ${said}`;
  }
  if (status === 404 || status === 405) {
    const advice = /\/v1\/?(\?|$)/.test(url) ? "dropping /v1 from" : "adding /v1 to";
    const otherApi = settings.llmApi === "responses" ? " If it has no Responses API, set LLM_API=chat." : "";
    return `The model endpoint has no such route (HTTP ${status}), so the base URL is probably wrong. Try ${advice} ${names.url}.${otherApi}`;
  }
  if (status === 429) {
    const waitMs = requestedWaitMs(error.headers);
    const wait = waitMs ? ` It asks for a wait of ${Math.ceil(waitMs / 1000)} s.` : "";
    return `The model endpoint is rate-limiting this key, or its quota is spent.${wait} It said: ${said}`;
  }
  return `The model endpoint failed${status ? ` with HTTP ${status}` : " in mid-reply"}. It said: ${said}`;
}

export function modelError(error: unknown, endpoint: Endpoint, settings: Settings, scrub: Scrub) {
  const message = scrub(explainFailure(error, endpoint, settings, scrub));
  if (error instanceof BadReply) return new ModelError(message, { said: scrub(error.message) });
  const isUnreachable = error instanceof APIConnectionError && !(error instanceof APIConnectionTimeoutError);
  if (isUnreachable) return new ModelError(message, undefined, 1);
  if (!(error instanceof APIError) || error instanceof APIConnectionError) return new ModelError(message);
  const cause = causeOf(error);
  const said = scrub([clip(scrub(cause.message), 2000), cause.code, cause.param].filter(Boolean).join(" "));
  const waitMs = requestedWaitMs(error.headers);
  return new ModelError(message, { status: error.status, said }, waitMs && Math.ceil(waitMs / 1000));
}
