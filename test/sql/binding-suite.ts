import { expect, test } from "vitest";
import { query, READ, shopOn, taking } from "./shop.ts";

export function bindingSuite(database) {
  const { dialect } = database;
  const shop = shopOn(database);
  const TENANTS = `create table notes (id integer, tenant varchar(20), org integer);
    insert into notes values (1, '7', 7), (2, '007', 0), (3, '7f3a', 8), (4, '7.0', 9)`;
  const as = (tenant) => ({ caller: { name: "ann", claims: { tenant } } });

  test.each([
    ["as it is", "{{caller.claims.tenant}}", {}],
    ["with a fallback", "{{caller.claims.tenant ?? 0}}", {}],
    ["in a list", "{{[caller.claims.tenant]}}", {}],
    ["bound", "{{args.tenant}}", { bind: { tenant: "{{caller.claims.tenant}}" } }],
    [
      "bound as an integer",
      "{{args.tenant}}",
      { bind: { tenant: "{{caller.claims.tenant}}" }, ...taking({ tenant: { type: "integer" } }) },
    ],
  ])("the claim 7, %s, matches only its own tenant", async (_, value, fields) => {
    const find = (column) => query(column, `select id from notes where ${column} in (${value})`, fields);
    const { ids } = await shop([find("tenant"), find("org")], { setUp: TENANTS });
    expect(await ids("tenant", {}, as(7))).toEqual([1]);
    expect(await ids("org", {}, as(7))).toEqual([1]);
  });

  test.each(["7f3a", "acme"])("the text %s is never taken for a number", async (v) => {
    const skills = [
      query("find", "select id from notes where org = {{args.v}}"),
      query("wipe", "delete from notes where org = {{args.v}}"),
      query("all", "select id from notes"),
    ];
    const { ids } = await shop(skills, { setUp: TENANTS });
    expect(await ids("find", { v })).toEqual(
      dialect === "sqlite" ? [] : { code: "SKILL_ERROR", message: expect.stringContaining(v) },
    );
    await ids("wipe", { v });
    expect(await ids("all")).toHaveLength(4);
  });

  test("a number whose schema also takes a text is compared as one", async () => {
    const fields = taking({ v: { type: ["string", "integer"] } });
    const { ids } = await shop([query("find", "select id from notes where tenant = {{args.v}}", fields)], {
      setUp: TENANTS,
    });
    expect(await ids("find", { v: 7 })).toEqual([1]);
  });

  test.each(["/* postcode */ {{args.v}}", "{{args.v}} /* postcode */", "-- post -\n{{args.v}}"])(
    "a text beside a comment stays a text: %j",
    async (value) => {
      const { rows } = await shop([
        query("add", [`insert into things (note) values (${value})`, "select note from things"]),
      ]);
      expect(await rows("add", { v: "00123" })).toEqual([{ note: "00123" }]);
    },
  );

  test.skipIf(dialect === "sqlite")("a text whose format is decimal keeps its digits anywhere in a sum", async () => {
    const statements = [
      "insert into things (price) values (12345678901234567.01)",
      "select price + coalesce({{args.v}}, 0) as price from things",
    ];
    const { rows } = await shop([query("add", statements, taking({ v: { type: "string", format: "decimal" } }))]);
    expect((await rows("add", { v: "0.01" }))[0].price).toMatch(/^12345678901234567\.020*$/);
  });

  test("numbers are compared and given back as numbers, with no column to tell their type", async () => {
    const text = "select {{args.a}} as a, case when {{args.a}} > {{args.b}} then 'more' else 'less' end as is_";
    const { rows } = await shop([query("it", text, taking({ a: { type: "integer" }, b: { type: "number" } }))]);
    for (const b of [9, 9.5]) expect(await rows("it", { a: 10, b })).toEqual([{ a: 10, is_: "more" }]);
  });

  test("a fraction can be compared with a column of integers", async () => {
    const { ids } = await shop([query("over", "select id from orders where total > {{args.v}} order by id")]);
    expect(await ids("over", { v: 19.5 })).toEqual([2, 3]);
    expect(await ids("over", { v: 20 })).toEqual([3]);
  });

  test("values go into JSON with their types", async () => {
    const build = dialect === "postgres" ? "jsonb_build_object" : "json_object";
    const fields = taking({ q: { type: "string" }, n: { type: "integer" }, none: { type: "string" } });
    const text = `select ${build}('q', {{args.q}}, 'n', {{args.n}}, 'none', {{args.none}}) as doc`;
    const { rows } = await shop([query("it", text, fields)]);
    const [{ doc }] = await rows("it", { q: "订单", n: 5 });
    expect(typeof doc === "string" ? JSON.parse(doc) : doc).toEqual({ q: "订单", n: 5, none: null });
  });

  test.skipIf(dialect === "sqlite").each([
    ["date-time", "2030-01-02T17:00:00+08:00"],
    ["date-time", "2030-01-02T09:00:00Z"],
    [undefined, "2030-01-02T17:00:00+08:00"],
    [undefined, "2030-01-02T09:00:00.000Z"],
  ])("a time of the format %s is the same instant when written as %s", async (format, at) => {
    const fields = taking({ at: { type: "string", format } });
    const zone = dialect === "postgres" ? "set local time zone interval '-05:00'" : "set time_zone = '-05:00'";
    const skills = [
      query(
        "add",
        [zone, "insert into things (n, at) values (3, {{args.at}})", "select at from things where n = 3"],
        fields,
      ),
      query("since", [zone, "select n as id from things where at >= {{args.at}} order by n"], fields),
    ];
    const setUp = "insert into things (n, at) values (1, '2030-01-02 03:59:59'), (2, '2030-01-02 04:00:00')";
    const { rows, ids } = await shop(skills, { setUp });
    expect(await ids("since", { at })).toEqual([2]);
    expect(await rows("add", { at })).toEqual([{ at: "2030-01-02T04:00:00" }]);
  });

  test
    .skipIf(dialect === "sqlite")
    .each([
      "at in ({{[args.at]}})",
      "({{args.at}} is null or at = {{args.at}})",
      "at between {{args.at}} and {{args.at}}",
    ])("a time with a zone is the same instant in %s", async (condition) => {
    const zone = dialect === "postgres" ? "set local time zone 'UTC'" : "set time_zone = '+00:00'";
    const setUp = "insert into things (n, at) values (1, '2030-01-02 18:00:00'), (2, '2030-01-03 02:00:00')";
    const { ids } = await shop([query("find", [zone, `select n as id from things where ${condition}`])], { setUp });
    expect(await ids("find", { at: "2030-01-03T02:00:00+08:00" })).toEqual([1]);
  });

  test("a number divides alike whether or not it is whole, and no earlier value changes a sum", async () => {
    const text = "select total / {{args.n}} as part, total + {{args.n}} as more from orders where id = 1";
    const { rows } = await shop([query("it", text, taking({ n: { type: "number" } }))]);
    const [whole] = await rows("it", { n: 4 });
    expect([Number(whole.part), whole.more]).toEqual([2.5, 14]);
    expect(`${(await rows("it", { n: 2.5 }))[0].more}`).toBe("12.5");
    expect(await rows("it", { n: 4 })).toEqual([whole]);
  });

  test.skipIf(dialect === "sqlite")("a query that locks its rows may have no limit", async () => {
    const { ids } = await shop([query("lock", "select id from orders order by id limit {{args.limit}} for update")]);
    expect(await ids("lock", {})).toEqual([1, 2, 3]);
  });

  test("a text that looks like a time is stored as it is", async () => {
    const { rows } = await shop([
      query("add", ["insert into things (note) values ({{args.v}})", "select note from things"]),
    ]);
    expect(await rows("add", { v: "2030-01-02T17:00:00+08:00" })).toEqual([{ note: "2030-01-02T17:00:00+08:00" }]);
  });

  test("an absent limit or offset is ignored, and an invalid one is refused", async () => {
    const { ids } = await shop([
      query("page", "select id from orders order by id limit {{args.limit}} offset {{args.offset}}"),
    ]);
    expect(await ids("page", {})).toEqual([1, 2, 3]);
    expect(await ids("page", { limit: null, offset: 1 })).toEqual([2, 3]);
    expect(await ids("page", { limit: "2" })).toEqual([1, 2]);
    for (const limit of [-1, 1.5, "", [1]])
      expect(await ids("page", { limit })).toEqual({
        code: "SKILL_ERROR",
        message: expect.stringContaining("args.limit"),
      });
  });

  test("an absent limit refuses a write", async () => {
    const some = "delete from orders where id in (select id from (select id from orders limit {{args.limit}}) chosen)";
    const { ids } = await shop([query("trim", some), query("all", "select id from orders", READ)]);
    expect((await ids("trim", {})).message).toContain("absent");
    expect(await ids("all")).toHaveLength(3);
  });

  test.skipIf(dialect === "postgres")("a text with a NUL comes whole", async () => {
    const { rows } = await shop([
      query("add", ["insert into things (note) values ({{args.v}})", "select note from things"]),
    ]);
    expect(await rows("add", { v: 'a\0"b' })).toEqual([{ note: 'a\0"b' }]);
  });
}
