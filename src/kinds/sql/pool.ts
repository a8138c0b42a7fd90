import { DispatchError } from "../../core/call/errors.ts";
import type { Lifetime } from "../../core/call/lifetime.ts";
import { once, within } from "../../util/async.ts";
import { SetupError } from "../../util/setup-error.ts";
import { messageOf } from "../../util/text.ts";
import type { Host } from "../kind.ts";
import { type Database, databaseAt, dialectIn } from "./databases.ts";
import { type SqlConnection, type SqlDialect, SqlError } from "./driver.ts";

const IDLE_MS = 60_000;
/** Under steady traffic, a connection would otherwise never follow an address that has moved. */
const MAX_AGE_MS = 10 * 60_000;
const CLOSE_MS = 3000;

interface Waiter {
  resolve(connection: SqlConnection): void;
  reject(error: unknown): void;
}

/** The connections to one database. They are opened as calls need them, and closed when they have stood idle. */
export class SqlPool {
  readonly dialect: SqlDialect;
  /** What is wrong with its URL. */
  readonly urlError?: string;
  readonly #database: Database;
  readonly #openedAt = new WeakMap<SqlConnection, number>();
  /** When a connection was last found to lead to a standby. */
  #demotedAt = -Infinity;
  readonly #idle: { connection: SqlConnection; since: number }[] = [];
  #waiting: Waiter[] = [];
  /** The number of connections, including those that are opening, in use or closing. */
  #size = 0;
  #opening = 0;
  readonly #closing = new Set<Promise<void>>();
  #sweep?: NodeJS.Timeout;
  #isClosed = false;

  constructor(
    readonly name: string,
    url: string,
    root: string,
    private readonly host: Pick<Host, "log" | "settings">,
    /** For a pool that is smaller than its database allows. */
    private readonly maxSize = Infinity,
  ) {
    this.dialect = dialectIn(url) ?? "postgres";
    try {
      this.#database = databaseAt(url, root, host.settings.env);
    } catch (error) {
      this.urlError = `The URL of the connection "${name}" cannot be used. ${messageOf(error)}`;
      this.#database = { maxConnections: 1, connect: () => Promise.reject(error) };
    }
  }

  /** Runs `work` on a connection of its own. An abort stops it on the server, and that connection is not used again. */
  async use<Result>(lifetime: Lifetime, work: (connection: SqlConnection) => Promise<Result>): Promise<Result> {
    const connection = this.#takeIdle() ?? (await this.#wait(lifetime));
    if (lifetime.abortReason) {
      this.#release(connection);
      throw lifetime.abortReason;
    }
    const abandon = once(() => this.#discard(connection.abandon()));
    const unsubscribe = lifetime.whenAborted(abandon);
    let isHealthy = true;
    try {
      return await work(connection);
    } catch (error) {
      isHealthy = error instanceof SqlError;
      if (error instanceof SqlError && error.info.kind === "standby") this.#demotedAt = performance.now();
      throw error;
    } finally {
      unsubscribe();
      if (isHealthy && !abandon.value) this.#release(connection);
      else abandon();
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#closeIdle(Infinity);
    clearInterval(this.#sweep);
    await Promise.all(this.#closing);
  }

  #isReusable(connection: SqlConnection): boolean {
    const oldest = Math.max(this.#demotedAt, performance.now() - MAX_AGE_MS);
    return connection.isUsable && (this.#openedAt.get(connection) as number) > oldest;
  }

  #takeIdle(): SqlConnection | undefined {
    for (let idle = this.#idle.pop(); idle; idle = this.#idle.pop()) {
      if (this.#isReusable(idle.connection)) return idle.connection;
      this.#discard(idle.connection.close());
    }
    return undefined;
  }

  #wait(lifetime: Lifetime): Promise<SqlConnection> {
    return new Promise((resolve, reject) => {
      const waiter = { resolve, reject };
      this.#waiting.push(waiter);
      lifetime.whenAborted((reason) => {
        this.#waiting = this.#waiting.filter((other) => other !== waiter);
        reject(reason);
      });
      this.#grow();
    });
  }

  /** Gives the connection to the longest-waiting call, or returns it to the idle list. */
  #release(connection: SqlConnection): void {
    // A ping may still be waiting when the pool is closed.
    const isWanted = !this.#isClosed || this.#waiting.length > 0;
    if (!isWanted || !this.#isReusable(connection)) return void this.#discard(connection.close());
    const waiter = this.#waiting.shift();
    if (waiter) waiter.resolve(connection);
    else this.#idle.push({ connection, since: performance.now() });
  }

  #grow(): void {
    const hasRoom = this.#size < Math.min(this.maxSize, this.#database.maxConnections);
    if (hasRoom && this.#opening < this.#waiting.length) void this.#open();
  }

  async #open(): Promise<void> {
    this.#size++;
    this.#opening++;
    this.#sweep ??= setInterval(() => this.#closeIdle(performance.now() - IDLE_MS), IDLE_MS).unref();
    const outcome = await this.#connect().catch((error) => this.#unreachable(error));
    this.#opening--;
    if (!(outcome instanceof DispatchError)) return this.#release(outcome);
    this.#size--;
    // While other connections work, as when the server allows no more, the calls can wait for those.
    if (this.#size - this.#opening > this.#closing.size) return;
    for (const { reject } of this.#waiting.splice(0)) reject(outcome);
  }

  async #connect(): Promise<SqlConnection> {
    const connection = await this.#database.connect();
    this.#openedAt.set(connection, performance.now());
    return connection;
  }

  #unreachable(error: NodeJS.ErrnoException): DispatchError {
    // The system's message has the host's address.
    const cause = /^E[A-Z_]+$/.test(`${error.code}`) && !error.code?.startsWith("ER_") ? error.code : messageOf(error);
    this.host.log.debug(`The database "${this.name}" cannot be reached: ${messageOf(error)}`);
    const what = error instanceof SetupError ? `, so nothing was run. ${cause}` : ` (${cause}), so nothing was run.`;
    return new DispatchError("SKILL_UNAVAILABLE", `The database "${this.name}" cannot be reached${what}`);
  }

  #discard(ending: Promise<void>): Promise<void> {
    const closing = within(
      CLOSE_MS,
      ending.catch(() => {}),
    ).then(() => {
      this.#closing.delete(closing);
      this.#size--;
      this.#grow();
    });
    this.#closing.add(closing);
    return closing;
  }

  #closeIdle(olderThan: number): void {
    while (this.#idle[0] && this.#idle[0].since < olderThan)
      this.#discard(this.#idle.shift()?.connection.close() as Promise<void>);
  }
}
