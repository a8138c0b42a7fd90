import type { Env } from "../settings/env.ts";
import { fillEnv } from "../templates/env-text.ts";
import type { RefCountedMap } from "../util/ref-counted-map.ts";
import type { Host } from "./kind.ts";

type Closable = { close(): Promise<void> };

/** Expands {{env.NAME}} in a connection's settings. A string with an unset variable becomes empty. */
export function expandEnv<Value>(value: Value, env: Env): Value {
  return JSON.parse(JSON.stringify(value), (_, item) => (typeof item === "string" ? (fillEnv(item, env) ?? "") : item));
}

/**
 * Acquires a shared connection when a skill is created, so that it stays open for the skill's next version. `settings`
 * has its variables expanded, so the skill depends on `.env` and is rebuilt when that changes.
 */
export function acquireConnection<Connection extends Closable>(
  shared: RefCountedMap<Connection>,
  settings: object,
  open: () => Connection,
  { settings: { envFile } }: Host,
) {
  const { value: connection, release } = shared.acquire(JSON.stringify(settings), open);
  const sources = envFile.asSources();
  return { connection, handle: { release, sources: () => sources } };
}
