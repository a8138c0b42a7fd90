import { connectPostgres, type PostgresClient } from "../net/databases/postgres-client.ts";
import { type PostgresTarget, readPostgresUrl } from "../net/databases/postgres-url.ts";
import type { Env } from "../settings/env.ts";
import { SetupError } from "../util/setup-error.ts";

export function storeTarget(url: string, env: Env): PostgresTarget {
  const target = readPostgresUrl(url, env);
  return { ...target, config: { connectionTimeoutMillis: 3000, query_timeout: 10_000, ...target.config } };
}

/** Two clients keep a server process each, unless a pooler hands those out by the transaction. */
async function sharesServers(first: PostgresClient, target: PostgresTarget): Promise<boolean> {
  const second = await connectPostgres(target);
  const [ofFirst, ofSecond] = [new Set(), new Set()];
  try {
    // The turns are uneven, since a pooler may take its servers in rotation.
    for (const isFirst of [true, true, false, false, true, false, true, true, false])
      (isFirst ? ofFirst : ofSecond).add(await (isFirst ? first : second).backendPid());
  } finally {
    await second.end();
  }
  return ofFirst.size > 1 || ofSecond.size > 1 || [...ofFirst].some((pid) => ofSecond.has(pid));
}

/** A connection whose settings, locks and notices are its own. It has set nothing, so a refusal leaves nothing behind. */
export async function connectSession(target: PostgresTarget): Promise<PostgresClient> {
  const client = await connectPostgres(target);
  try {
    if ((await client.isBehindPooler()) && (await sharesServers(client, target)))
      throw new SetupError(
        "SKILLS_DATABASE_URL leads to a pooler in transaction mode, where locks and notices do not work. Use the database's own address, or a pooler in session mode.",
      );
    return client;
  } catch (error) {
    client.end().catch(() => {});
    throw error;
  }
}
