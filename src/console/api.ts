import type { ErrorInfo } from "../core/errors.ts";

/** The routes may be mounted under a prefix, which the script's own address tells. */
export const BASE = import.meta.url.replace(/\/console\/[^/]*$/, "");

const KEY = `skill-dispatcher key ${BASE}`;
export const storedKey = (): string => sessionStorage.getItem(KEY) ?? "";
export const storeKey = (key: string): void => sessionStorage.setItem(KEY, key);

export class ApiError extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

interface Options {
  method?: string;
  /** JSON text. */
  body?: string;
  signal?: AbortSignal;
  accept?: string;
}

export async function request(
  path: string,
  { method, body, signal, accept = "application/json" }: Options = {},
): Promise<Response> {
  const headers = {
    accept,
    ...(body && { "content-type": "application/json" }),
    ...(storedKey() && { authorization: `Bearer ${storedKey()}` }),
  };
  const response = await fetch(BASE + path, { method: method ?? (body ? "POST" : "GET"), body, headers, signal }).catch(
    (error) => {
      throw signal?.aborted ? error : new ApiError("OFFLINE", "The service does not answer. Is it still running?");
    },
  );
  if (response.status === 401) dispatchEvent(new Event("unauthorized"));
  return response;
}

async function successful(response: Response): Promise<Response> {
  if (response.ok) return response;
  const { error }: { error?: ErrorInfo } = await response.json().catch(() => ({}));
  throw new ApiError(error?.code ?? "HTTP", error?.message ?? `The service answered HTTP ${response.status}.`);
}

export const api = async <Body>(path: string, options?: Options): Promise<Body> =>
  (await successful(await request(path, options))).json();

/** Reads server-sent events until they end. `EventSource` could send neither a key nor a body. */
export async function stream(
  path: string,
  options: Options,
  onEvent: (name: string, data: unknown) => void,
): Promise<void> {
  const { body } = await successful(await request(path, { ...options, accept: "text/event-stream" }));
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  onEvent("open", undefined);
  let rest = "";
  for (let read = await reader?.read(); read && !read.done; read = await reader?.read()) {
    const blocks = (rest + read.value).split("\n\n");
    rest = blocks.pop() ?? "";
    for (const block of blocks) {
      const [, name, data] = /^event: (\S+)\ndata: (.*)$/s.exec(block) ?? [];
      if (name && data) onEvent(name, JSON.parse(data));
    }
  }
}
