import type { Env } from "../settings/env.ts";
import { fillEnv } from "../templates/env-text.ts";
import type { RefCountedMap } from "../util/ref-counted-map.ts";
import type { Host } from "./kind.ts";

type Closable = { close(): Promise<void> };

/** A connection's value with its variables filled in. One that may be unset is then empty. */
export function filledIn<Value>(value: Value, env: Env): Value {
  return JSON.parse(JSON.stringify(value), (_, item) => (typeof item === "string" ? (fillEnv(item, env) ?? "") : item));
}

/**
 * Holds a connection from the moment that its skill is made, so that it passes to the skill's next version. `settings`
 * has its variables filled in, and so a change to `.env` makes the skill anew.
 */
export function holdConnection<Connection extends Closable>(
  shared: RefCountedMap<Connection>,
  settings: object,
  open: () => Connection,
  { settings: { envFile } }: Host,
) {
  const { value: connection, release } = shared.acquire(JSON.stringify(settings), open);
  const sources = envFile.asSources();
  return { connection, holding: { release, sources: () => sources } };
}
