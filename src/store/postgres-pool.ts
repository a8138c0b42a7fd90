import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { PostgresClient } from "../net/databases/postgres-client.ts";
import type { PostgresTarget } from "../net/databases/postgres-url.ts";
import { connectSession } from "./postgres-connect.ts";
import { nameOf } from "./prepared.ts";

/** A process id alone may come round again. */
const SERVER_PROCESS = "pid || ' ' || extract(epoch from backend_start)";
const IDENTIFY = `select ${SERVER_PROCESS} as name from pg_stat_activity where pid = pg_backend_pid()`;
const TERMINATE = `select pg_terminate_backend(pid) from pg_stat_activity where ${SERVER_PROCESS} = any($1)`;
const TERMINATE_WAIT_MS = 3000;
/**
 * A queue's statistics are always stale, and its indexes are full of dead rows. Only a plain index scan marks those, so
 * that the next one skips them. A scan that is turned off but cannot be avoided would look costly enough to compile.
 */
const PREFER_INDEXES = "set enable_bitmapscan = off; set enable_seqscan = off; set jit = off";
/** A plan that was made for an empty queue would scan a full one. */
const PLAN_LIFE_MS = 1000;

const ignore = () => {};

type Query = (query: string | pg.QueryConfig, values?: unknown[]) => Promise<pg.QueryResult>;

/**
 * A statement that got no answer may still run when the database wakes, and may have opened a transaction. So its
 * connection is never used again, and its server process is ended before anything else is sent.
 */
export class PostgresPool {
  readonly #pool: pg.Pool;
  readonly #serverProcesses = new WeakMap<pg.PoolClient, string>();
  readonly #plannedAt = new WeakMap<pg.PoolClient, number>();
  readonly #inDoubt = new Set<string>();
  #surveying?: Promise<void>;

  constructor(private readonly target: PostgresTarget) {
    this.#pool = new pg.Pool({ Client: PostgresClient }).on("error", ignore);
  }

  async connect(): Promise<{ query: Query; release(discard?: boolean): void }> {
    const client = await this.#checkOut();
    try {
      if (!this.#serverProcesses.has(client)) {
        await (client as unknown as PostgresClient).verify(this.target);
        await client.query(PREFER_INDEXES);
        this.#serverProcesses.set(client, (await client.query(IDENTIFY)).rows[0].name);
      }
      if (this.#inDoubt.size > 0) await this.#endDoubt(client);
    } catch (error) {
      client.release(true);
      throw error;
    }
    let unanswered: unknown;
    const query: Query = async (text, values) => {
      if (unanswered) throw unanswered;
      return this.#send(client, text, values).catch((error) => {
        if (error instanceof pg.DatabaseError) throw error;
        unanswered = error;
        this.#inDoubt.add(this.#serverProcesses.get(client) as string);
        throw error;
      });
    };
    return { query, release: (discard) => client.release(discard || unanswered !== undefined) };
  }

  /** Any failure costs the connection, since a text of several statements may have failed inside a transaction. */
  readonly query: Query = async (text, values) => {
    const { query, release } = await this.connect();
    const result = await query(text, values).catch((error) => {
      release(true);
      throw error;
    });
    release();
    return result;
  };

  end(): Promise<void> {
    return this.#pool.end();
  }

  async #send(client: pg.PoolClient, ...[text, values]: Parameters<Query>): Promise<pg.QueryResult> {
    const name = typeof text === "string" ? nameOf(text) : undefined;
    if (!name) return client.query(text, values);
    if (performance.now() - (this.#plannedAt.get(client) ?? 0) > PLAN_LIFE_MS) {
      this.#plannedAt.set(client, performance.now());
      await client.query("discard plans");
    }
    return client.query({ name, text: text as string, values });
  }

  /** The server is looked at before the first connection, and again after one has failed. */
  async #checkOut(): Promise<pg.PoolClient> {
    try {
      this.#surveying ??= this.#survey();
      await this.#surveying;
      return await this.#pool.connect();
    } catch (error) {
      this.#surveying = undefined;
      throw error;
    }
  }

  /** Finds the settings that the server takes, with TLS or without, and gives them to the pool. */
  async #survey(): Promise<void> {
    const client = await connectSession(this.target);
    Object.assign(this.#pool.options, client.config);
    client.end().catch(ignore);
  }

  async #endDoubt(client: pg.PoolClient): Promise<void> {
    const names = [...this.#inDoubt];
    const giveUpAt = performance.now() + TERMINATE_WAIT_MS;
    while ((await client.query(TERMINATE, [names])).rowCount) {
      if (performance.now() > giveUpAt) throw new Error("A connection that stopped answering does not end.");
      await sleep(20);
    }
    for (const name of names) this.#inDoubt.delete(name);
  }
}
