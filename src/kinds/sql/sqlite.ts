import { resolve } from "node:path";
import { DispatchError } from "../../core/errors.ts";
import { within } from "../../util/async.ts";
import { packagePath } from "../../util/package.ts";
import { HostProcess } from "../host-process.ts";
import type { SqlConnection, Work } from "./driver.ts";
import { SqlError } from "./driver.ts";
import type { SqlResult } from "./rows.ts";
import type { SqliteReply, SqliteRequest } from "./sqlite-channel.ts";
import { packValue } from "./sqlite-channel.ts";

function refusalOf({ code, message }: NonNullable<SqliteReply["error"]>): Error {
  if (code === "NO_FILE") return new DispatchError("SKILL_UNAVAILABLE", message);
  if (/BUSY|LOCKED/.test(code)) return new SqlError(message, "busy");
  return new SqlError(
    message,
    /CONSTRAINT|MISMATCH|TOOBIG/.test(code) || message === "malformed JSON" ? "values" : "query",
  );
}

/** A process of its own: a query holds its thread, and only a kill can stop it. SQLite then rolls back. */
class SqliteConnection implements SqlConnection {
  readonly #process: HostProcess;
  #onReply?: (reply?: SqliteReply) => void;

  constructor(file: string) {
    this.#process = new HostProcess(process.execPath, [packagePath("dist/sqlite-main.js"), file], {
      stdio: ["pipe", "pipe", "inherit"],
    });
    this.#process.readLines((line) => this.#onReply?.(JSON.parse(line)));
    void this.#process.ended.then(() => this.#onReply?.());
  }

  get isAlive(): boolean {
    return !this.#process.hasExited;
  }

  run({ statements, ...rest }: Work): Promise<SqlResult> {
    return this.#ask({
      ...rest,
      statements: statements.map(({ text, values }) => ({ text, values: values.map(packValue) })),
    });
  }

  prepare(text: string): Promise<unknown> {
    return this.#ask({ prepare: text });
  }

  async abandon(): Promise<void> {
    this.#process.kill();
    await this.#process.ended;
  }

  async close(): Promise<void> {
    this.#process.endInput();
    await within(1000, this.#process.ended, () => this.#process.kill());
  }

  async #ask(request: SqliteRequest): Promise<SqlResult> {
    this.#process.writeLine(JSON.stringify(request));
    const reply = await new Promise<SqliteReply | undefined>((done) => {
      this.#onReply = done;
    });
    if (!reply) throw new Error("SQLite's process ended.");
    if (reply.isLast) await this.abandon();
    if (reply.error) throw refusalOf(reply.error);
    return reply.result as SqlResult;
  }
}

export const connect = async (url: string, root: string): Promise<SqlConnection> =>
  new SqliteConnection(resolve(root, url.replace(/^sqlite:(\/\/)?/, "")));
