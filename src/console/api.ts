import type { ErrorInfo } from "../core/call/errors.ts";
import { t } from "./language.ts";
import { BASE, credentials } from "./session.ts";

/** A service that is frozen still takes connections. */
const READ_PATIENCE_MS = 10_000;
const EVENT_STREAM = "text/event-stream";

export class ApiError extends Error {
  constructor(
    readonly code: string,
    message: string,
    /** The service's whole answer. Without one, it is not known what became of the request. */
    readonly body?: object,
  ) {
    super(message);
  }
}

export const codeOf = (error: unknown): string | undefined => (error instanceof ApiError ? error.code : undefined);

/** Whether the service itself has said no. After any other failure, the request may have taken effect. */
export const isRefusal = (error: unknown): boolean =>
  error instanceof ApiError &&
  error.body !== undefined &&
  !["INTERNAL", "INTERRUPTED", "STORE_UNAVAILABLE"].includes(error.code);

interface Options {
  method?: string;
  /** JSON text, a value, or a file. */
  body?: string | object;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  /** How long the service may stay silent. Only a GET has a limit by default. */
  patienceMs?: number;
}

type OnEvent = (name: string, data: unknown) => void;

const offline = () => new ApiError("OFFLINE", t("The service does not answer. Is it still running?"));

/** Calls `giveUp` if `work` takes longer than `ms`. */
function watched<T>(work: Promise<T>, ms: number | undefined, giveUp: () => void): Promise<T> {
  const timer = ms === undefined ? undefined : setTimeout(giveUp, ms);
  return work.finally(() => clearTimeout(timer));
}

async function request(path: string, options: Options, accept: string): Promise<Response> {
  const { body, method = body ? "POST" : "GET", signal } = options;
  const { patienceMs = method === "GET" ? READ_PATIENCE_MS : undefined } = options;
  const bearer = credentials.get()?.bearer;
  const isFile = body instanceof Blob;
  const silence = new AbortController();
  const sending = fetch(BASE + path, {
    method,
    body: typeof body === "object" && !isFile ? JSON.stringify(body) : body,
    headers: {
      accept,
      ...(body && !isFile && { "content-type": "application/json" }),
      ...(bearer && { authorization: `Bearer ${bearer}` }),
      ...options.headers,
    },
    signal: signal ? AbortSignal.any([signal, silence.signal]) : silence.signal,
  });
  const response = await watched(sending, patienceMs, () => silence.abort()).catch((error) => {
    throw signal?.aborted ? error : offline();
  });
  if (response.ok) return response;
  if (response.status === 401 && path !== "/me") dispatchEvent(new Event("unauthorized"));
  const answer: { error?: ErrorInfo } | null = await response.json().catch(() => null);
  if (answer?.error?.code) throw new ApiError(answer.error.code, answer.error.message, answer);
  throw new ApiError(
    "PROXY",
    t("A proxy answered in the service's place, with HTTP {status}.", { status: `${response.status}` }),
  );
}

const readJson = (response: Response) => response.json().catch(() => Promise.reject(offline()));

/** `EventSource` could send neither a key nor a body. */
async function readEvents({ body }: Response, onEvent: OnEvent, patienceMs?: number): Promise<void> {
  if (!body) return;
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  const next = () => watched(reader.read(), patienceMs, () => reader.cancel()).catch(() => Promise.reject(offline()));
  let rest = "";
  for (let read = await next(); !read.done; read = await next()) {
    const blocks = (rest + read.value).split("\n\n");
    rest = blocks.pop() ?? "";
    for (const block of blocks) {
      const [, name, data] = /^event: (\S+)\ndata: (.*)$/s.exec(block) ?? [];
      if (name && data) onEvent(name, JSON.parse(data));
    }
  }
}

export async function api<Body>(path: string, options: Options = {}): Promise<Body> {
  return readJson(await request(path, options, "application/json"));
}

/** Reads server-sent events until they end. */
export async function stream(path: string, options: Options, onEvent: OnEvent): Promise<void> {
  const response = await request(path, options, EVENT_STREAM);
  onEvent("open", undefined);
  await readEvents(response, onEvent, options.patienceMs);
}

/** For a route that answers with a stream only if it has progress to report. */
export async function apiWithProgress<Body, Progress>(
  path: string,
  options: Options,
  onProgress: (progress: Progress) => void,
): Promise<Body> {
  const response = await request(path, options, EVENT_STREAM);
  if (!response.headers.get("content-type")?.startsWith(EVENT_STREAM)) return readJson(response);
  let result: Body | undefined;
  await readEvents(response, (name, data) => {
    if (name === "progress") onProgress(data as Progress);
    if (name === "result") result = data as Body;
  });
  return result ?? Promise.reject(offline());
}

export function withQuery(path: string, values: Record<string, string | number | undefined>): string {
  const given = Object.entries(values).filter(([, value]) => value !== undefined && value !== "");
  return `${path}?${new URLSearchParams(given.map(([name, value]) => [name, `${value}`]))}`;
}

/** A browser sends a request again if its connection breaks. Outside HTTPS it has no `crypto.randomUUID`. */
export const onceOnly = () => ({ "idempotency-key": crypto.getRandomValues(new Uint32Array(4)).join("-") });

export const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
