import type { EventEmitter } from "node:events";
import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { digest } from "../../util/text.ts";
import type { SqlConnection, Statement, Work } from "./driver.ts";
import { CONNECT_TIMEOUT_MS, SqlError } from "./driver.ts";
import { JSON_TYPES, readerFor, toWire } from "./postgres-values.ts";
import type { SqlResult } from "./rows.ts";
import { isQuery, Rows, tooMuchRead, watchReads } from "./rows.ts";

const CANCEL_AGAIN_MS = 200;
const MAX_CANCELS = 10;
const CHANGED_UNDER_PLAN = "RevalidateCachedQuery";
const ignore = () => {};

/** The messages of the protocol that pg has and its types leave out. */
interface Wire extends EventEmitter {
  stream: Socket;
  connect(port: number | string, host?: string): void;
  cancel(processId: number, secretKey: number): void;
  close(target: { type: "S"; name: string }): void;
  parse(statement: { name: string; text: string }): void;
  bind(portal: { statement: string; values: unknown[] }): void;
  describe(target: { type: "S" | "P"; name?: string }): void;
  execute(portal: { rows: number }): void;
  sync(): void;
}

type Client = pg.Client & { connection: Wire; processID: number; secretKey: number };

function refusalOf(error: unknown): unknown {
  if (!(error instanceof pg.DatabaseError) || error.severity === "FATAL" || /^(57P|08)/.test(`${error.code}`))
    return error;
  if (/^(40|55P03)/.test(`${error.code}`)) return new SqlError(error.message, "busy");
  // Any other detail quotes the whole row, with columns that the skill may not show.
  const detail = error.detail?.startsWith("Key ") ? `. ${error.detail}` : "";
  return new SqlError(error.message + detail, /^(22|23|P0)/.test(`${error.code}`) ? "values" : "query");
}

/** Sends a whole transaction in one round trip, which pg's own queries cannot, and has the server stop at `maxRows`. */
class PostgresConnection implements SqlConnection {
  isAlive = true;
  /** By text, the names of the statements that the server has. */
  readonly #prepared = new Map<string, string>();
  readonly #parameterTypes = new Map<string, number[]>();
  readonly #restartCount: () => void;
  #isRunning = false;
  #flood?: Error;

  constructor(private readonly client: Client) {
    const die = () => {
      this.isAlive = false;
    };
    client.on("error", die).on("end", die);
    this.#restartCount = watchReads(client.connection.stream, () => {
      this.#flood = tooMuchRead();
      client.connection.stream.destroy();
    });
  }

  async run(work: Work): Promise<SqlResult> {
    for (const { text, values } of work.statements)
      if (values.some(Array.isArray) && !this.#parameterTypes.has(text)) await this.prepare(text).catch(ignore);
    for (let tries = 1; ; tries++) {
      try {
        return await this.#transact(work);
      } catch (error) {
        const refusal = refusalOf(error);
        if (!(refusal instanceof SqlError)) throw this.#flood ?? error;
        await this.client.query("rollback");
        // A table has changed since the statement was prepared.
        if ((error as pg.DatabaseError).routine !== CHANGED_UNDER_PLAN || tries > 1) throw refusal;
        this.#prepared.clear();
      }
    }
  }

  async prepare(text: string): Promise<void> {
    const wire = this.client.connection;
    const note = ({ dataTypeIDs }: { dataTypeIDs: number[] }) => this.#parameterTypes.set(text, dataTypeIDs);
    wire.once("parameterDescription", note);
    try {
      await this.#exchange(() => {
        wire.parse({ name: "", text });
        wire.describe({ type: "S" });
      }, {});
    } catch (error) {
      throw refusalOf(error);
    } finally {
      wire.off("parameterDescription", note);
    }
  }

  /** A cancellation that arrives between two statements does nothing, so it is sent until one has worked. */
  async abandon(): Promise<void> {
    for (let count = 0; count < MAX_CANCELS && this.#isRunning; count++) {
      this.#sendCancel();
      await sleep(CANCEL_AGAIN_MS);
    }
    this.client.connection.stream.destroy();
  }

  close(): Promise<void> {
    return this.client.end();
  }

  async #transact({ statements, readOnly, maxRows }: Work): Promise<SqlResult> {
    const wire = this.client.connection;
    const last = statements.at(-1) as Statement;
    const all = [
      { text: readOnly ? "begin read only" : "begin", values: [] },
      ...statements,
      { text: "commit", values: [] },
    ];
    const isLimited = isQuery(last.text);
    const parsed = new Map<string, string>();
    const send = (statement: Statement) => {
      const { text, values } = statement;
      let name = this.#prepared.get(text) ?? parsed.get(text);
      if (!name) {
        name = digest(text);
        // The server may have it from a try that failed.
        wire.close({ type: "S", name });
        wire.parse({ name, text });
        parsed.set(text, name);
      }
      const isJson = (index: number) => JSON_TYPES.includes(this.#parameterTypes.get(text)?.[index] ?? 0);
      wire.bind({
        statement: name,
        values: values.map((value, index) => toWire(value, Array.isArray(value) && isJson(index))),
      });
      if (statement === last) wire.describe({ type: "P" });
      wire.execute({ rows: statement === last && isLimited ? maxRows + 1 : 0 });
    };

    let rows = new Rows<string>([], maxRows);
    let changed: number | undefined;
    let position = 0;
    await this.#exchange(() => all.forEach(send), {
      handleRowDescription({ fields }: { fields: pg.FieldDef[] }) {
        rows = new Rows(
          fields.map(({ name, dataTypeID }) => ({ name, read: readerFor(dataTypeID) })),
          maxRows,
        );
      },
      handleDataRow: ({ fields }: { fields: (string | null)[] }) => all[position] === last && rows.add(fields),
      handlePortalSuspended: () => position++,
      handleEmptyQuery: () => position++,
      handleCommandComplete({ text }: { text: string }) {
        const count =
          all[position++] === last ? /^(?:INSERT \d+|UPDATE|DELETE|MERGE) (\d+)$/.exec(text)?.[1] : undefined;
        if (count) changed = Number(count);
      },
    });
    for (const [text, name] of parsed) this.#prepared.set(text, name);
    return rows.result(changed);
  }

  /** Writes some messages at once, and passes the replies to `handlers` until the server is ready again. */
  #exchange(write: () => void, handlers: object): Promise<void> {
    this.#isRunning = true;
    this.#restartCount();
    return new Promise((resolve, reject) => {
      const submit = (wire: Wire) => {
        wire.stream.cork();
        write();
        wire.sync();
        wire.stream.uncork();
      };
      const end = (error?: unknown) => {
        this.#isRunning = false;
        if (error) reject(error);
        else resolve();
      };
      const submittable = {
        submit,
        handleRowDescription: ignore,
        handleCopyData: ignore,
        handleCopyInResponse: (wire: Wire) => wire.stream.destroy(),
        handleError: end,
        handleReadyForQuery: () => end(),
      };
      this.client.query(Object.assign(submittable, handlers) as unknown as pg.Submittable);
    });
  }

  #sendCancel(): void {
    const { host, port, processID, secretKey } = this.client;
    const wire = new pg.Connection() as unknown as Wire;
    wire.on("error", ignore).once("connect", () => wire.cancel(processID, secretKey));
    if (host.startsWith("/")) wire.connect(`${host}/.s.PGSQL.${port}`);
    else wire.connect(port, host);
    wire.stream.setTimeout(CONNECT_TIMEOUT_MS, () => wire.stream.destroy());
  }
}

export async function connect(url: string): Promise<SqlConnection> {
  const client = new pg.Client({ connectionString: url, connectionTimeoutMillis: CONNECT_TIMEOUT_MS, keepAlive: true });
  await client.on("error", ignore).connect();
  return new PostgresConnection(client as Client);
}
