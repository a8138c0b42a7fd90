import type { Env } from "./env.ts";

export interface Endpoint {
  /** The variable that holds each part, for messages. */
  names: { url: string; key: string; model: string };
  url?: string;
  key?: string;
  model?: string;
}

const MODEL_GROUPS = [
  { prefix: "LLM" },
  { prefix: "OPENAI", url: "https://api.openai.com/v1", model: "gpt-4o-mini" },
  { prefix: "TAOTOKEN", url: "https://taotoken.net/api", model: "gpt-4o-mini" },
];

/** A key may be rotated. One that comes with a new URL must not go to the old, so it waits for the restart. */
function withLiveKey(endpoint: Endpoint, env: Env, read: () => string | undefined): Endpoint {
  const urlAtStart = env[endpoint.names.url];
  let key = read();
  return {
    ...endpoint,
    get key() {
      if (env[endpoint.names.url] === urlAtStart) key = read();
      return key || undefined;
    },
  };
}

/** A group is taken whole, so that one group's key never goes to another group's URL. */
export function modelEndpoint(env: Env): Endpoint {
  const groups = MODEL_GROUPS.map(({ prefix, ...defaults }) => {
    const names = { url: `${prefix}_BASE_URL`, key: `${prefix}_API_KEY`, model: `${prefix}_MODEL` };
    const [url, model] = [env[names.url] || defaults.url, env[names.model] || defaults.model];
    return withLiveKey({ names, url, model }, env, () => env[names.key]);
  });
  return groups.find(({ names }) => Object.values(names).some((name) => env[name])) ?? (groups[0] as Endpoint);
}

/** The chat model's key is reused only if embeddings go to the same URL. */
export function embeddingEndpoint(env: Env): Endpoint {
  const chat = modelEndpoint(env);
  const names = { url: "LLM_EMBEDDING_BASE_URL", key: "LLM_EMBEDDING_API_KEY", model: "LLM_EMBEDDING_MODEL" };
  const url = env[names.url] || chat.url;
  const key = () => env[names.key] || (url === chat.url ? chat.key : undefined);
  return withLiveKey({ names, url, model: env[names.model] || undefined }, env, key);
}
