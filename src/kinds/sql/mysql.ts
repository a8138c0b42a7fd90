import type { Socket } from "node:net";
import mysql from "mysql2";
import { binaryValue } from "../../core/content.ts";
import type { Json } from "../../util/json.ts";
import { parseReply } from "../../util/json.ts";
import type { SqlConnection, SqlValue, Statement, Work } from "./driver.ts";
import { CONNECT_TIMEOUT_MS, SqlError } from "./driver.ts";
import type { SqlResult } from "./rows.ts";
import { exactInteger, isQuery, Rows, tooMuchRead, watchReads } from "./rows.ts";

const { Types, TypedParameter } = mysql;
const ignore = () => {};
/** Refusals of a value whose SQL state is the general one: no default, cut short, wrong for its column, a failed check. */
const VALUE_ERRORS = [1364, 1265, 1366, 3819];
const BUSY_ERRORS = [1205, 1213];
const BINARY = 63;

type Raw = string | number | Buffer | Json;
type Field = mysql.FieldPacket & { extendedFormat?: string };

/** Widened to a double, 0.1 would come out as 0.10000000149011612. */
const shortestFloat = (value: number) =>
  [6, 7, 8].map((digits) => Number(value.toPrecision(digits))).find((short) => Math.fround(short) === value) ?? value;

function columnReader({ columnType, extendedFormat, characterSet }: Field): (value: Raw) => Json {
  if (columnType === Types.JSON || extendedFormat === "json") return (value) => parseReply(`${value}`) ?? null;
  if (columnType === Types.LONGLONG) return (value) => exactInteger(value as string);
  if (columnType === Types.DATETIME || columnType === Types.TIMESTAMP) return (value) => `${value}`.replace(" ", "T");
  if (columnType === Types.FLOAT) return (value) => shortestFloat(value as number);
  if (columnType === Types.BIT) return (value) => exactInteger(BigInt(`0x${(value as Buffer).toString("hex")}`));
  return (value) => (characterSet === BINARY && Buffer.isBuffer(value) ? binaryValue(value) : (value as Json));
}

/** A number would go as a double, which LIMIT refuses. */
function toParameter(value: SqlValue): unknown {
  if (typeof value === "bigint") return TypedParameter.BIGINT(value);
  return typeof value === "object" && value !== null && !Buffer.isBuffer(value) ? JSON.stringify(value) : value;
}

function refusalOf(error: mysql.QueryError): Error {
  const { fatal, sqlState = "", errno = 0, message } = error;
  if (fatal || !sqlState || /^(08|70100)/.test(sqlState)) return error;
  if (BUSY_ERRORS.includes(errno)) return new SqlError(message, "busy");
  return new SqlError(message, /^(22|23|45)/.test(sqlState) || VALUE_ERRORS.includes(errno) ? "values" : "query");
}

async function open(url: string): Promise<mysql.Connection> {
  const connection = mysql.createConnection({
    uri: url.replace(/^mariadb:/, "mysql:"),
    connectTimeout: CONNECT_TIMEOUT_MS,
    charset: "utf8mb4",
    rowsAsArray: true,
    dateStrings: true,
    jsonStrings: true,
    supportBigNumbers: true,
    bigNumberStrings: true,
    maxPreparedStatements: 200,
  });
  await connection.on("error", ignore).promise().connect();
  return connection;
}

class MySqlConnection implements SqlConnection {
  isAlive = true;
  /** What the session has been set to, so that it is set only when that changes. */
  #session = "";
  #fail: (error: Error) => void = ignore;
  readonly #restartCount: () => void;

  constructor(
    private readonly connection: mysql.Connection,
    private readonly url: string,
  ) {
    const { stream } = connection as unknown as { stream: Socket };
    const die = (error: Error) => {
      this.isAlive = false;
      this.#fail(error);
    };
    connection.on("error", die);
    stream.on("close", () => die(new Error("The connection was closed.")));
    this.#restartCount = watchReads(stream, () => {
      die(tooMuchRead());
      stream.destroy();
    });
  }

  async run({ statements, readOnly, maxRows }: Work): Promise<SqlResult> {
    const [loneQuery] = statements.length === 1 ? statements.filter(({ text }) => isQuery(text)) : [];
    await this.#setSession(readOnly, loneQuery ? `${maxRows + 1}` : "default");
    if (loneQuery) return this.#execute(loneQuery, maxRows);
    await this.#command("begin");
    try {
      let result: SqlResult | undefined;
      for (const statement of statements) result = await this.#execute(statement, maxRows);
      await this.#command("commit");
      return result as SqlResult;
    } catch (error) {
      if (error instanceof SqlError) await this.#command("rollback");
      throw error;
    }
  }

  prepare(text: string): Promise<unknown> {
    return this.connection
      .promise()
      .prepare(text)
      .catch((error) => Promise.reject(refusalOf(error)));
  }

  /** The server would go on with a query whose client has left. */
  async abandon(): Promise<void> {
    this.isAlive = false;
    this.#fail(new Error("The query was abandoned."));
    this.connection.destroy();
    const other = await open(this.url);
    await other
      .promise()
      .query(`kill ${this.connection.threadId}`)
      .finally(() => other.destroy());
  }

  close(): Promise<void> {
    return this.connection.promise().end();
  }

  async #setSession(readOnly: boolean, limit: string): Promise<void> {
    const session = `${readOnly} ${limit}`;
    if (session === this.#session) return;
    this.#session = "";
    await this.#command(`set session transaction ${readOnly ? "read only" : "read write"}`);
    await this.#command(`set session autocommit = 1, sql_select_limit = ${limit}`);
    this.#session = session;
  }

  #command(text: string): Promise<unknown> {
    return this.connection
      .promise()
      .query(text)
      .catch((error) => Promise.reject(refusalOf(error)));
  }

  #execute({ text, values }: Statement, maxRows: number): Promise<SqlResult> {
    this.#restartCount();
    return new Promise((resolve, reject) => {
      this.#fail = reject;
      let rows: Rows<Raw> | undefined;
      let changed: number | undefined;
      this.connection
        .execute(text, values.map(toParameter) as never)
        .on("fields", (fields: Field[] | undefined) => {
          if (fields)
            rows = new Rows(
              fields.map((field) => ({ name: field.name, read: columnReader(field) })),
              maxRows,
            );
        })
        .on("result", (row: unknown) => {
          if (Array.isArray(row)) rows?.add(row);
          else if (!rows) changed = Number((row as mysql.ResultSetHeader).affectedRows);
        })
        .on("error", (error) => reject(refusalOf(error)))
        .on("end", () => resolve((rows ?? new Rows([], 0)).result(changed)));
    });
  }
}

export const connect = async (url: string): Promise<SqlConnection> => new MySqlConnection(await open(url), url);
