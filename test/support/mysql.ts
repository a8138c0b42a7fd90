import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import mysql from "mysql2/promise";
import { freePort } from "./free-port.ts";

const SERVERS = {
  MariaDB: {
    program: "mariadbd",
    install: ["mariadb-install-db", "--auth-root-authentication-method=normal", "--skip-test-db"],
    flags: [],
  },
  // Debian's mysqld is MariaDB, so MYSQLD names the real one.
  MySQL: {
    program: process.env.MYSQLD ?? "mysqld",
    install: [process.env.MYSQLD ?? "mysqld", "--initialize-insecure"],
    flags: ["--mysqlx=off", "--skip-log-bin"],
  },
};

/** A MariaDB or a MySQL of its own, as installed, on a free loopback port. */
export async function startMySql(flavour, moreFlags = []) {
  const { program, install, flags } = SERVERS[flavour];
  const port = await freePort();
  const folder = mkdtempSync(join(tmpdir(), "skills-mysql-"));
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const common = ["--no-defaults", `--datadir=${folder}`, `--user=${userInfo().username}`];
  execFileSync(install[0], [...common, ...install.slice(1)], { env, stdio: "ignore" });
  const urlOf = (name) => `mysql://root@127.0.0.1:${port}/${name}`;
  const query = async (url, text) => {
    const connection = await mysql.createConnection({ uri: url, multipleStatements: true, dateStrings: true });
    return (await connection.query(text).finally(() => connection.end()))[0];
  };
  const answering = (tries = 600) =>
    query(urlOf(""), "select 1").catch((error) =>
      tries > 0 ? sleep(50).then(() => answering(tries - 1)) : Promise.reject(error),
    );
  let server;
  const start = (...extra) => {
    const address = [`--port=${port}`, "--bind-address=127.0.0.1", `--socket=${folder}/socket`];
    const quick = ["--innodb-flush-log-at-trx-commit=2"];
    server = spawn(program, [...common, ...address, ...flags, ...quick, ...moreFlags, ...extra], {
      env,
      stdio: "ignore",
    });
    return answering();
  };
  const stop = () => server.kill("SIGKILL") && once(server, "exit");
  await start();
  const [{ version }] = await query(urlOf(""), "select version() as version");
  if (version.includes("MariaDB") !== (flavour === "MariaDB")) {
    await stop();
    throw new Error(`${program} is ${version}. Set MYSQLD to the path of MySQL's own server.`);
  }
  return {
    port,
    folder,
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
