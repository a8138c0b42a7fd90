import { DispatchError, type ErrorInfo } from "../core/call/errors.ts";
import { readSettings } from "../settings/settings.ts";
import { parseJson } from "../util/json.ts";
import { SetupError } from "../util/setup-error.ts";
import { causeOf } from "../util/text.ts";
import type { CommonOptions } from "./session.ts";

const TIMEOUT_MS = 120_000;
const NOT_SENT: unknown[] = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "ERR_INVALID_URL"];

export interface RemoteOptions extends CommonOptions {
  url?: string;
  reason?: string;
}

/** Sends a request to a running service, with the key in SKILLS_API_KEY. */
export async function request<Body>(
  method: string,
  path: string,
  options: RemoteOptions,
  sent?: unknown,
): Promise<Body> {
  const { env, port } = readSettings(options);
  const url = (options.url ?? `http://127.0.0.1:${port}`).replace(/\/$/, "");
  const headers = {
    ...(env.SKILLS_API_KEY && { authorization: `Bearer ${env.SKILLS_API_KEY}` }),
    ...(sent !== undefined && { "content-type": "application/json" }),
  };
  const unanswered = (cause: string, wasSent: boolean) => {
    const advice =
      wasSent && method !== "GET"
        ? "The request may have taken effect all the same, so look before you try again."
        : "Start it, or pass --url.";
    return new SetupError(`No service answers at ${url} (${cause}). ${advice}`);
  };
  const fail = (error: Error): never => {
    const cause = (error.cause ?? error) as NodeJS.ErrnoException;
    throw unanswered(causeOf(cause), !NOT_SENT.includes(cause.code));
  };
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const response = await fetch(url + path, { method, headers, body: JSON.stringify(sent), signal }).catch(fail);
  const body = parseJson(await response.text().catch(fail)) as (Body & { error?: ErrorInfo }) | undefined;
  if (body?.error?.code === "UNAUTHORIZED") throw new SetupError(`${url} needs a valid key. Put it in SKILLS_API_KEY.`);
  if (body?.error?.code) throw DispatchError.from(body.error);
  // A proxy may have answered in the service's place.
  if (!body || !response.ok) throw unanswered(`HTTP ${response.status}`, true);
  return body;
}
