import type { OpenAI } from "openai";
import { DispatchError } from "../core/call/errors.ts";
import { cancellation } from "../core/call/lifetime.ts";
import type { Secrets } from "../core/values/secrets.ts";
import type { Network } from "../net/network.ts";
import type { Endpoint } from "../settings/endpoints.ts";
import type { Settings } from "../settings/settings.ts";
import { onAbort } from "../util/async.ts";
import type { ModelRequest } from "./types.ts";

export interface ConnectionParts {
  settings: Settings;
  secrets: Secrets;
  network: Network;
}

/** Why an endpoint cannot be asked, if it cannot. */
export function missingSettings({ names, url, model }: Endpoint): DispatchError | undefined {
  const missing = [!url && names.url, !model && names.model].filter(Boolean).join(" and ");
  const refusal = (message: string) => new DispatchError("LLM_NOT_CONFIGURED", message);
  if (missing)
    return refusal(
      `No model is set. Add ${missing} to .env, with ${names.key} if the endpoint needs a key, and restart.`,
    );
  const isUrl = /^https?:\/\//.test(`${url}`) && URL.canParse(`${url}`);
  return isUrl ? undefined : refusal(`${names.url} is not a URL. Write it as in https://api.example.com/v1.`);
}

/** One request. The deadline is our own: the package's covers neither a stream's body nor its waits between retries. */
export async function withClient<T>(
  { settings, secrets, network }: ConnectionParts,
  endpoint: Endpoint,
  { signal, deadline = Infinity }: Pick<ModelRequest, "signal" | "deadline">,
  send: (client: OpenAI, signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const missing = missingSettings(endpoint);
  if (missing) throw missing;
  const { createClient, modelError, timedOut } = await import("./client.ts");
  const { llmTimeoutMs } = settings;
  const client = createClient(endpoint, llmTimeoutMs, Math.min(deadline, performance.now() + llmTimeoutMs), network);
  const controller = new AbortController();
  const aborted = new Promise<never>((_, reject) => onAbort(controller.signal, () => reject(controller.signal.reason)));
  const timer = setTimeout(
    () => controller.abort(new DispatchError("LLM_ERROR", timedOut(llmTimeoutMs))),
    llmTimeoutMs,
  );
  const unfollow = onAbort(signal, () => controller.abort(cancellation(signal?.reason)));
  try {
    return await Promise.race([aborted, send(client, controller.signal)]);
  } catch (error) {
    if (controller.signal.aborted) throw controller.signal.reason;
    throw modelError(error, endpoint, settings, (text) => secrets.scrub(text));
  } finally {
    clearTimeout(timer);
    unfollow();
  }
}
