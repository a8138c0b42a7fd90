import { DispatchError } from "../../../core/call/errors.ts";
import { within } from "../../../util/async.ts";
import { packagePath } from "../../../util/package.ts";
import { HostProcess } from "../../host-process.ts";
import type { SqlConnection, SqlResult, Statement, Work } from "../driver.ts";
import { hasParameters, notQuery, SqlError } from "../driver.ts";
import { offsetOfMention } from "../sql-text.ts";
import type { SqliteReply, SqliteRequest } from "./channel.ts";
import { packValue } from "./channel.ts";
import { givingWay } from "./give-way.ts";

const MENTION = /near "(.+?)"|no such \w+: (\S+)/;

function refusalOf({ code, message, index }: NonNullable<SqliteReply["error"]>, statements: Statement[]): Error {
  if (code === "NO_FILE") return new DispatchError("SKILL_UNAVAILABLE", message);
  if (code === "NOT_QUERY") return notQuery();
  if (code === "HAS_PARAMETERS") return hasParameters();
  if (code === "NOT_CONFINED") return new SqlError(message, { kind: "ours" });
  if (/BUSY|LOCKED/.test(code)) return new SqlError(message, { kind: "busy" });
  const isOfValues = /CONSTRAINT|MISMATCH|TOOBIG/.test(code) || message === "malformed JSON";
  const statement = statements[index];
  const offset = offsetOfMention(statement?.text ?? "", MENTION.exec(message)?.slice(1).find(Boolean), "sqlite");
  return new SqlError(message, { kind: isOfValues ? "values" : "query", statement, offset });
}

/** A process of its own: a query holds its thread, and only a kill can stop it. SQLite then rolls back. */
export class SqliteConnection implements SqlConnection {
  readonly #process: HostProcess;
  #onReply?: (reply?: SqliteReply) => void;

  constructor(private readonly file: string) {
    this.#process = new HostProcess(process.execPath, ["--expose-gc", packagePath("dist/sqlite-main.js"), file], {
      stdio: ["pipe", "pipe", "inherit"],
    });
    this.#process.readLines((line) => this.#onReply?.(JSON.parse(line)));
    void this.#process.ended.then(() => this.#onReply?.());
  }

  get isUsable(): boolean {
    return !this.#process.hasExited;
  }

  run(work: Work): Promise<SqlResult> {
    const statements = work.statements.map(({ text, form, values, types }) => ({
      text,
      form,
      values: values.map((value, index) => packValue(value, types[index])),
    }));
    const asking = this.#ask({ ...work, statements }, work.statements);
    return work.mode === "explore" ? givingWay(asking, this.file, () => this.abandon()) : asking;
  }

  async prepare(statement: Statement): Promise<void> {
    await this.#ask({ prepare: statement.text }, [statement]);
  }

  async abandon(): Promise<void> {
    this.#process.kill();
    await this.#process.ended;
  }

  async close(): Promise<void> {
    this.#process.endInput();
    await within(1000, this.#process.ended, () => this.#process.kill());
  }

  async #ask(request: SqliteRequest, statements: Statement[]): Promise<SqlResult> {
    this.#process.writeLine(JSON.stringify(request));
    const reply = await new Promise<SqliteReply | undefined>((done) => {
      this.#onReply = done;
    });
    if (!reply) throw new Error("SQLite's process ended");
    if (reply.isLast) await this.abandon();
    if (reply.error) throw refusalOf(reply.error, statements);
    return reply.result as SqlResult;
  }
}
