import { setTimeout as sleep } from "node:timers/promises";
import type pg from "pg";
import type { PostgresTarget } from "../net/databases/postgres-url.ts";
import { within } from "../util/async.ts";
import { connectSession } from "./postgres-connect.ts";

export const CHANNEL = "skills_notices";

// Together well under the time for which other replicas tolerate a missing lock.
const BEAT_MS = 500;
const ANSWER_MS = 1500;

/** So that the database notices a machine that has vanished, and frees its lock. */
const KEEP_ALIVE = "set tcp_keepalives_idle = 2; set tcp_keepalives_interval = 1; set tcp_keepalives_count = 3";

/** The database may not know that an earlier session is lost. One text, so that no pause of ours falls in the gap. */
const takeLock = (key: string) => `
  select pg_terminate_backend(pid) from pg_locks
  where locktype = 'advisory' and mode = 'ExclusiveLock' and (classid::bigint << 32 | objid::bigint) = ${key};
  select pg_advisory_lock(${key})`;

const ignore = () => {};

interface Events {
  onMessage(payload: string): void;
  onLost(): void;
}

/** The connection that holds this process's lock and receives notices. It may be dropped with no sign, so it is asked. */
export class PostgresSession {
  isUp = false;
  #client?: pg.Client;
  #closed = false;

  constructor(
    private readonly target: PostgresTarget,
    private readonly process: string,
    private readonly events: Events,
  ) {}

  async open(): Promise<void> {
    await this.#connect();
    void this.#keepUp();
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#client?.end();
  }

  async #keepUp(): Promise<void> {
    for (;;) {
      await sleep(BEAT_MS, undefined, { ref: false });
      const answers = this.isUp && (await this.#answers());
      if (this.#closed) return;
      if (answers) continue;
      if (this.isUp) this.events.onLost();
      this.isUp = false;
      await this.#connect().catch(ignore);
    }
  }

  async #answers(): Promise<boolean> {
    const beat = (this.#client as pg.Client).query("select 1").then(
      () => true,
      () => false,
    );
    // A second, short wait lets in an answer that came while our own thread was busy.
    return (await within(ANSWER_MS, beat)) ?? (await within(20, beat)) ?? false;
  }

  /** The old session stays until the new one stands: if the database is only paused, it still holds the lock. */
  async #connect(): Promise<void> {
    const client = await connectSession(this.target);
    client.on("notification", ({ payload = "" }) => this.events.onMessage(payload));
    try {
      const key = `hashtextextended(${client.escapeLiteral(this.process)}, 0)`;
      await client.query(`${KEEP_ALIVE}; listen ${CHANNEL}; ${takeLock(key)}`);
      if (this.#closed) throw new Error("The database was closed.");
    } catch (error) {
      client.end().catch(ignore);
      throw error;
    }
    this.#client?.end().catch(ignore);
    this.#client = client;
    this.isUp = true;
  }
}
