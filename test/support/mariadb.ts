import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import mysql from "mysql2/promise";
import { freePort } from "./free-port.ts";
import { eventually } from "./project.ts";

/** A MariaDB of its own, on a free loopback port. */
export async function startMariaDb() {
  const port = await freePort();
  const folder = mkdtempSync(join(tmpdir(), "skills-maria-"));
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const common = ["--no-defaults", `--datadir=${folder}`, `--user=${userInfo().username}`];
  execFileSync("mariadb-install-db", [...common, "--auth-root-authentication-method=normal"], { env, stdio: "ignore" });
  const urlOf = (name) => `mysql://root@127.0.0.1:${port}/${name}`;
  const query = async (url, text) => {
    const connection = await mysql.createConnection({ uri: url, multipleStatements: true });
    return (await connection.query(text).finally(() => connection.end()))[0];
  };
  let server;
  const start = () => {
    const address = [`--port=${port}`, "--bind-address=127.0.0.1", `--socket=${folder}/socket`];
    server = spawn("mariadbd", [...common, ...address], { env, stdio: "ignore" });
    return eventually(() => query(urlOf(""), "select 1"), 30_000);
  };
  const stop = () => server.kill("SIGKILL") && once(server, "exit");
  await start();
  return {
    start,
    stop,
    query,
    async newDatabase() {
      const name = `test_${randomUUID().slice(0, 8)}`;
      await query(urlOf(""), `create database ${name} character set utf8mb4`);
      return urlOf(name);
    },
    async remove() {
      await stop();
      rmSync(folder, { recursive: true });
    },
  };
}
