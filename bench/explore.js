// How long it takes to describe and to search a schema of 2,000 tables, on each database. MYSQLD names MySQL's server.
import assert from "node:assert/strict";
import { join } from "node:path";
import Sqlite from "libsql";
import { createDispatcher } from "skill-dispatcher";
import { importSource, median, newPostgresUrl, scratchProject, sharedPostgres } from "./support.js";

const [TABLES, COLUMNS, ROUNDS] = [2000, 15, 7];
const WORDS = "amount status region channel owner price weight color batch vendor shelf label".split(" ");

const statements = Array.from({ length: TABLES }, (_, table) => {
  const word = (index) => WORDS[(table * 7 + index) % WORDS.length];
  const columns = Array.from({ length: COLUMNS - 2 }, (_, index) => `${word(index)}_${index} varchar(40)`);
  const key = `parent_id integer${table % 10 ? `, foreign key (parent_id) references t${table - 1} (id)` : ""}`;
  return `create table t${table} (id integer primary key, ${columns}, ${key})`;
}).concat("create table refunds (id integer, 退款原因 text)");

async function onMySql(flavour) {
  const server = await (await importSource("test/support/mysql.ts")).startMySql(flavour);
  const url = await server.newDatabase();
  const user = `create user explorer; grant select on ${new URL(url).pathname.slice(1)}.* to explorer`;
  await server.query(url, [...statements, user].join(";"));
  return { url: url.replace("root@", "explorer@"), remove: server.remove };
}

const DATABASES = {
  async PostgreSQL() {
    const [{ query }, url] = [await sharedPostgres(), await newPostgresUrl()];
    for (let from = 0; from < statements.length; from += 200)
      await query(url, statements.slice(from, from + 200).join(";"));
    await query(url, "create role explorer login in role pg_read_all_data");
    return { url: url.replace("postgres@", "explorer@") };
  },
  MySQL: () => onMySql("MySQL"),
  MariaDB: () => onMySql("MariaDB"),
  SQLite() {
    const file = join(scratchProject([]).root, "large.db");
    new Sqlite(file).exec(`begin; ${statements.join(";")}; commit`);
    return { url: `sqlite:${file}` };
  },
};
const REQUESTS = [{}, { cursor: "1900.0" }, { search: "refund" }, { search: "退款" }];

console.log("| Database | The first call | A first part | A late part | An English search | A Chinese search |");
for (const [name, create] of Object.entries(DATABASES)) {
  const { url, remove } = await create();
  const { registry } = scratchProject({ connections: { db: { sql: url, explore: true } } });
  const skills = await createDispatcher({ registry, watch: false });
  const time = async (args) => {
    const start = performance.now();
    const { result, error } = await skills.call("db_tables", args);
    assert.equal(error, undefined);
    assert.ok(args.search ? result.tables[0].name === "refunds" : result.tableCount === TABLES + 1);
    return performance.now() - start;
  };
  const times = [await time({ search: "refund" })];
  for (const args of REQUESTS) {
    const rounds = [];
    while (rounds.length < ROUNDS) rounds.push(await time(args));
    times.push(median(rounds));
  }
  console.log(`| ${name} | ${times.map((ms) => `${Math.round(ms)} ms`).join(" | ")} |`);
  await skills.close();
  await remove?.();
}
