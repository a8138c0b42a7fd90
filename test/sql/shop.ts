import { object, open, project, skill } from "../support/project.ts";

const parameters = { ...object({}), additionalProperties: true };
export const query = (name, text, fields, more) =>
  skill(name, { parameters, sql: { connection: "db", query: text, ...more }, ...fields });
export const READ = { readOnly: true };
export const taking = (properties) => ({ parameters: object(properties) });

/**
 * Returns a function that opens some skills over a new database of orders. `database` has its `dialect`,
 * `create(place)` for a new one's URL, `run(url, text)`, the names of its types, a `slow` query, a count of the slow
 * queries that are `running`, and `explorer(url)` for the URL of a role that may write, and cannot reach the server's
 * files.
 */
export function shopOn(database) {
  const { bytes = "blob", timestamp = "datetime", decimal = "decimal(30, 10)" } = database;
  const tables = `
    create table orders (id bigint primary key, status varchar(50) not null, total integer check (total >= 0));
    insert into orders values (1, 'open', 10), (2, '已发货', 20), (3, 'open', 30);
    create table things (n bigint, price ${decimal}, day date, at ${timestamp}, data ${bytes}, doc json, note text)`;

  return async (skills, { start = open, env = {}, setUp, explore, files, ...more } = {}) => {
    const manifest = { connections: { db: { sql: "{{env.DB}}", explore } }, skills, ...more };
    const place = project(manifest, files);
    const url = await database.create(place);
    await database.run(url, setUp ? `${tables}; ${setUp}` : tables);
    const opened = await start(place, { DB: explore ? await database.explorer(url) : url, ...env });
    const call = opened.call ?? ((...args) => opened.skills.call(...args));
    const rows = async (...args) => {
      const { result, error } = await call(...args);
      return result?.rows ?? error;
    };
    const ids = async (...args) => {
      const found = await rows(...args);
      return found.map?.(({ id }) => id) ?? found;
    };
    return { ...opened, url, manifest, call, rows, ids };
  };
}

/** A table of the numbers from 1 to `count`, as `n`. */
export function numbers(count) {
  const digits = Array.from({ length: `${count - 1}`.length }, (_, place) => place);
  const sum = digits.map((place) => `d${place}.n * ${10 ** place}`).join(" + ");
  return `
    create table digits (n integer); insert into digits values (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
    create table numbers as select ${sum} + 1 as n from ${digits.map((place) => `digits d${place}`)} where ${sum} < ${count}`;
}
