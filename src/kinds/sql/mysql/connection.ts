import type mysql from "mysql2";
import type { MySqlTarget } from "../../../net/databases/mysql-url.ts";
import { within } from "../../../util/async.ts";
import { hasZone } from "../declared-types.ts";
import type { SqlConnection, SqlResult, SqlType, Statement, Work } from "../driver.ts";
import { hasParameters, mayStop, notQuery, SqlError } from "../driver.ts";
import { codeIn, inBrackets } from "../sql-text.ts";
import { isWords, misreadIn, refusalOf } from "./refusals.ts";
import { MySqlSession } from "./session.ts";
import { isTime, toParameter } from "./values.ts";
import { viewFinder } from "./views.ts";

const MAX_TIME_PLACES = 1000;
const RESET_MS = 2000;
const ignore = () => {};

/** Any other statement may commit: one that changes a table does, and so may a procedure. */
const neverCommits = ({ text }: Statement) =>
  /^[\s(]*(select|with|insert|update|delete|replace)\b/i.test(codeIn(text, "mysql"));

const placeOf = ({ text }: Statement, index: number) => `${index} ${text}`;

class MySqlConnection implements SqlConnection {
  /** The parameters that the server has shown to be times, though their schemas do not say so. */
  readonly #timePlaces = new Set<string>();
  readonly #mayReadView: (text: string) => Promise<boolean>;

  constructor(private readonly session: MySqlSession) {
    this.#mayReadView = viewFinder(session);
  }

  get isUsable(): boolean {
    return this.session.isOpen;
  }

  async run(work: Work): Promise<SqlResult> {
    try {
      return await (work.mode === "lookup" ? this.#lookUp(work) : this.#transact(work));
    } catch (error) {
      if (!(error instanceof SqlError && this.isUsable && this.#learnsTimeFrom(error))) throw error;
    }
    return this.run(work);
  }

  async prepare(statement: Statement): Promise<void> {
    await this.session.describe(statement.text).catch((error) => Promise.reject(refusalOf(error, "read", statement)));
  }

  abandon(): Promise<void> {
    return this.session.abandon();
  }

  close(): Promise<void> {
    return this.session.close();
  }

  async #lookUp(work: Work): Promise<SqlResult> {
    await this.session.set({ isReadOnly: true, autocommit: true, selectLimit: work.maxRows + 1 });
    const statement = work.statements[0] as Statement;
    return (await this.#mayReadView(statement.text)) ? this.#transact(work) : this.#execute(statement, work);
  }

  async #transact(work: Work): Promise<SqlResult> {
    const { session } = this;
    const { statements, mode, maxRows } = work;
    const isLimited = statements.length === 1 && mayStop(statements[0] as Statement, work);
    await session.set({
      isReadOnly: mode !== "write",
      autocommit: false,
      selectLimit: isLimited ? maxRows + 1 : undefined,
    });
    let result: SqlResult | undefined;
    try {
      // With autocommit off, the first statement begins the transaction.
      if (mode === "write") await session.command("savepoint skills_start");
      for (const statement of statements) result = await this.#execute(statement, work);
      if (mode === "write") await session.command("commit");
    } catch (thrown) {
      const error = refusalOf(thrown, mode);
      if (!(error instanceof SqlError)) throw error;
      if (mode === "write") error.refusal.isPartial = !(await this.#undoesAll(error, statements).catch(() => false));
      await this.#cleanUp();
      throw error;
    }
    await this.#cleanUp();
    return result as SqlResult;
  }

  /** A commit takes the savepoint with it, and a table whose engine cannot roll back gives a warning. */
  async #undoesAll({ refusal }: SqlError, statements: Statement[]): Promise<boolean> {
    const staysUndone = async (text: string) =>
      (await this.session.command<mysql.ResultSetHeader>(text)).warningStatus === 0;
    try {
      return await staysUndone("rollback to savepoint skills_start");
    } catch {
      // So does a deadlock, which has undone the whole transaction.
      return (await staysUndone("rollback")) && refusal.kind === "busy" && statements.every(neverCommits);
    }
  }

  /** The outcome is known by now, and a server that hangs must not keep it from the caller. */
  async #cleanUp(): Promise<void> {
    if (!this.isUsable) return;
    const resetting = this.session.reset().then(() => true, ignore);
    if (!(await within(RESET_MS, resetting))) this.abandon().catch(ignore);
  }

  async #execute(statement: Statement, work: Work): Promise<SqlResult> {
    const { mode, maxRows, statements } = work;
    try {
      if (mode === "explore") await this.#requireQuery(statement);
      const mayCut = mode !== "write" && statement === statements.at(-1);
      const parameters = await this.#parametersOf(statement);
      const { result, count, mayHaveWarned } = await this.session.execute(statement.text, parameters, maxRows, mayCut);
      if (mayHaveWarned) await this.#requireWholeValues(statement);
      return statement.form === "other" && mode === "write" ? { ...result, rowCount: count } : result;
    } catch (error) {
      throw refusalOf(error, mode, statement);
    }
  }

  /** Only a query can be a subquery. A read-only transaction alone is not enough: MariaDB's SET STATEMENT lifts it. */
  async #requireQuery({ text }: Statement): Promise<void> {
    const { columns, parameters } = await this.session.describe(text);
    if (parameters.length > 0) throw hasParameters();
    const parses = await this.session.describe(`select exists ${inBrackets(text, "mysql")}`).catch((error) => {
      if (error.fatal || !error.sqlState) throw error;
    });
    if (!parses || columns.length === 0) throw notQuery();
  }

  async #parametersOf(statement: Statement): Promise<unknown[]> {
    const { text, values, types } = statement;
    // MySQL tells the types of parameters, and MariaDB does not.
    const places = values.some(hasZone) ? (await this.session.describe(text)).parameters : [];
    const parameters: unknown[] = [];
    for (const [index, value] of values.entries()) {
      const place = places[index];
      const isTimePlace =
        types[index] === "instant" || (place && isTime(place)) || this.#timePlaces.has(placeOf(statement, index));
      if (hasZone(value) && isTimePlace) parameters.push(await this.session.localTime(value));
      else parameters.push(toParameter(value, types[index] as SqlType));
    }
    return parameters;
  }

  /** MySQL takes "7f3a" for the number 7, with no more than a warning. */
  async #requireWholeValues(statement: Statement): Promise<void> {
    if (!statement.values.some(isWords)) return;
    const warnings = await this.session.command<[level: string, code: number, message: string][]>("show warnings");
    const misread = warnings.find(([, , message]) => misreadIn(message, statement).indexes.length > 0);
    if (misread) throw new SqlError(misread[2], { kind: "values", statement });
  }

  /** Whether the work can be tried again, now that the server has taken a text with a zone for a faulty time. */
  #learnsTimeFrom(error: SqlError): boolean {
    const { statement, isPartial } = error.refusal;
    if (!statement) return false;
    const { type, indexes } = misreadIn(error.message, statement);
    const places = indexes
      .filter((index) => hasZone(statement.values[index]))
      .map((index) => placeOf(statement, index));
    if (!/^(datetime|timestamp)$/.test(type) || places.every((place) => this.#timePlaces.has(place))) return false;
    // With one value in two places of a write, the other may be stored as a text.
    if (isPartial || this.#timePlaces.size > MAX_TIME_PLACES || (places.length > 1 && statement.form === "other")) {
      error.message += `. The skill's author can give its parameter "format": "date-time"`;
      return false;
    }
    for (const place of places) this.#timePlaces.add(place);
    return true;
  }
}

export const connect = async (target: MySqlTarget): Promise<SqlConnection> =>
  new MySqlConnection(await MySqlSession.open(target));
