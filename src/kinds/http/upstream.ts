import { setTimeout as sleep } from "node:timers/promises";
import { SkillError } from "../../core/errors.ts";
import type { Invocation } from "../../core/runner.ts";
import { type Json, parseReply } from "../../util/json.ts";

export interface UpstreamRequest {
  method: string;
  url: URL;
  headers: Record<string, string>;
  body?: string;
  /** What must not reach another origin. */
  secrets: string[];
}

const MAX_REPLY_BYTES = 10 * 1024 * 1024;
const MAX_REDIRECTS = 5;
const MAX_TRIES = 3;
const FIRST_BACKOFF_MS = 200;
const IDEMPOTENT = ["GET", "HEAD", "PUT", "DELETE", "OPTIONS"];
const PASSING_FAILURES = [408, 429, 500, 502, 503, 504];

function redirected(request: UpstreamRequest, status: number, location: string): UpstreamRequest {
  if (!URL.canParse(location, request.url.href))
    throw new SkillError("The upstream service redirected to something that is no URL.");
  const url = new URL(location, request.url);
  const keepsBody = status > 303 || (status < 303 && request.method !== "POST") || request.method === "HEAD";
  const next = { ...request, url, ...(!keepsBody && { method: "GET", body: undefined }) };
  if (url.origin === request.url.origin) return next;
  const isOperatorsUrl = (secret: string) => /^https?(:|%3A)/.test(secret);
  const carried = request.secrets.some(
    (secret) => !isOperatorsUrl(secret) && `${url.pathname}${url.search}${next.body}`.includes(secret),
  );
  if (carried || !/^https?:$/.test(url.protocol)) {
    throw new SkillError(
      `The upstream service redirected (HTTP ${status}) to another origin, where this request may not go.`,
    );
  }
  // Any header of the author's may be a credential, whatever its name.
  const headers = Object.entries(request.headers).filter(([name]) =>
    ["accept", "content-type", "user-agent"].includes(name),
  );
  return { ...next, headers: Object.fromEntries(headers) };
}

async function follow(first: UpstreamRequest, signal: AbortSignal): Promise<Response> {
  let request = first;
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const { method, url, headers, body } = request;
    const response = await fetch(url, { method, headers, body, signal, redirect: "manual" });
    const location = response.headers.get("location");
    if (!location || ![301, 302, 303, 307, 308].includes(response.status)) return response;
    await response.body?.cancel();
    request = redirected(request, response.status, location);
  }
  throw new SkillError(`The upstream service redirected more than ${MAX_REDIRECTS} times.`);
}

async function readBody({ body, headers }: Response): Promise<Json> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > MAX_REPLY_BYTES)
      throw new SkillError(`The upstream reply is over ${MAX_REPLY_BYTES} bytes. Ask for less.`);
    chunks.push(chunk);
  }
  const [bytes, contentType] = [Buffer.concat(chunks), headers.get("content-type") ?? ""];
  if (size === 0) return null;
  if (contentType && !/^text\/|json|xml|yaml|javascript|urlencoded/i.test(contentType))
    return { contentType, base64: bytes.toString("base64") };
  const text = new TextDecoder(/charset="?(?!utf-?8|binary)([\w-]+)/i.exec(contentType)?.[1]).decode(bytes);
  // Many services label their JSON as text, but a text such as "007" must stay one.
  const parsed = /json/i.test(contentType) || /^\s*[{[]/.test(text) ? parseReply(text) : undefined;
  return parsed === undefined ? text : parsed;
}

function retryAfterMs(header: string | undefined): number | undefined {
  const ms = /^\d+$/.test(header ?? "") ? Number(header) * 1000 : Date.parse(header ?? "") - Date.now();
  return Number.isNaN(ms) ? undefined : Math.max(0, ms);
}

function connectionFailure({ cause }: TypeError): SkillError {
  const { code = "no valid reply" } = (cause ?? {}) as { code?: string };
  return /REFUSED|NOTFOUND|EAI_|UNREACH|CONNECT_TIMEOUT|CERT|SSL|TLS/.test(code)
    ? new SkillError(`Cannot reach the upstream service (${code}).`)
    : new SkillError(`The upstream service gave no whole reply (${code}). It may have carried the request out.`);
}

/** A failure of the connection is given back rather than thrown, since it may be worth another try. */
async function sendOnce(request: UpstreamRequest, signal: AbortSignal) {
  try {
    const response = await follow(request, signal);
    return { status: response.status, headers: Object.fromEntries(response.headers), body: await readBody(response) };
  } catch (error) {
    if (error instanceof TypeError) return connectionFailure(error);
    throw error;
  }
}

/** Sends a request, and sends it again where that is safe and the wait fits within the call's deadline. */
export async function sendUpstream(request: UpstreamRequest, { lifetime: { signal }, deadline }: Invocation) {
  for (let tries = 1; ; tries++) {
    const outcome = await sendOnce(request, signal);
    const isReply = !(outcome instanceof SkillError);
    const backoff = FIRST_BACKOFF_MS * 2 ** (tries - 1) * (0.75 + Math.random() / 2);
    const wait = (isReply ? retryAfterMs(outcome.headers["retry-after"]) : undefined) ?? backoff;
    const mayPass = !isReply || PASSING_FAILURES.includes(outcome.status);
    if (mayPass && tries < MAX_TRIES && IDEMPOTENT.includes(request.method) && performance.now() + wait < deadline) {
      await sleep(wait, undefined, { signal });
    } else if (isReply) return outcome;
    else throw outcome;
  }
}
