import { expect, test } from "vitest";
import { eventually } from "../support/project.ts";
import { database, run } from "./on-sqlite.ts";
import { query, shopOn } from "./shop.ts";
import { statementsSuite } from "./suite.ts";

const shop = shopOn(database);
statementsSuite(database);

test.each([
  ["note as text; -- the same", { text: "a" }],
  ["*", { note: "a", n: null }],
  ["1 one, coalesce(null, note || ', b') text -- two, in all", { one: 1, text: "a, b" }],
  ["things.note || '', *", { "things.note || ''": "a", note: "a" }],
])("a text with a NUL is refused by returning %s, and the write rolled back", async (list, row) => {
  const add = query("add", `insert into things (note) values ({{args.v}}) returning ${list}`);
  const { rows } = await shop([add, query("all", "select note from things")]);
  expect((await rows("add", { v: "a\0b" })).message).toContain("NUL");
  expect(await rows("add", { v: "a" })).toMatchObject([row]);
  expect(await rows("all")).toEqual([{ note: "a" }]);
});

test("a query evaluates each value once", async () => {
  const text = "select iif(random() % 2, 'text', 5) as id from orders a, orders b, orders c, orders d";
  const { ids } = await shop([query("it", text)]);
  expect(new Set(await ids("it"))).toEqual(new Set(["text", 5]));
});

test("a trigger is one statement, and runs whole", async () => {
  const trigger = `create trigger noted after delete on orders begin
    insert into things (n) values (case when old.id > 0 then 1 end); insert into things (n) values (2); end;`;
  const { ids } = await shop([query("it", [trigger, "delete from orders where id = 1", "select n as id from things"])]);
  expect(await ids("it")).toEqual([1, 2]);
});

test("an endless query gives way to a write", async () => {
  const { call, url } = await shop([query("wipe", "delete from orders")], { explore: true });
  const sql = "with recursive n(i) as (select id from orders union all select i + 1 from n) select count(*) from n";
  const endless = call("db_query", { sql });
  const isBeingRead = () => expect(() => run(url, "begin exclusive; rollback")).toThrow("locked");
  await eventually(isBeingRead);
  expect((await call("wipe")).result.rowCount).toBe(3);
  expect((await endless).error).toMatchObject({
    retryAfterSeconds: 1,
    message: expect.stringContaining("a write was waiting"),
  });
});

test("a view of a table that is gone leaves the others described", async () => {
  const { call } = await shop([], {
    explore: true,
    setUp: "create view lost as select * from things; drop table things",
  });
  const { tables } = (await call("db_tables")).result;
  expect(tables).toMatchObject([
    { name: "lost", columns: [] },
    { name: "orders", estimatedRows: 3 },
  ]);
});
