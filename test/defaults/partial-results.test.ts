import { expect, test } from "vitest";
import { open, project, skill } from "../support/project.ts";
import { api, effectsIn, FILES, handler } from "./support.ts";

const pageOf = ({ url }) => Number(/page=(\d+)/.exec(url)?.[1] ?? 1);
const pagesOfOne = (count) => (request) => ({ data: pageOf(request) <= count ? [{ amount: 1 }] : [] });
const pages = { by: "page", items: "{{response.body.data}}" };
const total = "{{$sum(response.body.items.amount)}}";

test("a result computed from incomplete pages is an error, unless it reads the more flag", async () => {
  const resultOf = async (http) => {
    const { result, error } = await (await api({ pages, ...http }, pagesOfOne(25))).it();
    return result ?? error.message;
  };
  expect(await resultOf({ result: total })).toMatch(/more pages.*"max".*response.body.more/);
  expect(await resultOf({ result: "{{response.body.items}}" })).toContain("more pages");
  expect(await resultOf({ result: { total, more: "{{response.body.more}}" } })).toEqual({ total: 10, more: true });
  expect(await resultOf({ result: "{{response.body.{'n': $count(items), 'more': more} }}" })).toEqual({
    n: 10,
    more: true,
  });
  expect(await resultOf({ result: "{{response.body}}" })).toMatchObject({ more: true });
  expect(await resultOf({ result: "{{response.status}}" })).toBe(200);
  expect(await resultOf({ result: total, pages: { ...pages, max: 3 } })).toBe(3);
  expect(await resultOf({ result: total, pages: { ...pages, max: 30 } })).toBe(25);
});

test("stopping at the byte limit is an error even when the author set max", async () => {
  const large = () => ({ data: [{ amount: 1, text: "x".repeat(6e6) }] });
  const { it } = await api({ pages: { ...pages, max: 5 }, result: total }, large);
  expect((await it()).error.message).toContain("more pages");
});

test.each([
  [1, { errcode: 45009 }],
  [2, { errcode: 45009 }],
  [2, { errcode: 45009, data: null }],
  [2, { data: { error: "quota" } }],
])("page %i that is %j is an error that quotes it", async (bad, body) => {
  const { it } = await api({ pages }, (request) => (pageOf(request) === bad ? body : pagesOfOne(3)(request)));
  expect((await it()).error.message).toContain(JSON.stringify(body));
});

test.each([
  [200, false],
  [204, true],
])("an empty page with status %i is the end: %s", async (status, isEnd) => {
  const { it } = await api({ pages }, (request, response) =>
    pageOf(request) === 2 ? response.writeHead(status).end() : pagesOfOne(3)(request),
  );
  expect((await it()).ok).toBe(isEnd);
});

test("errorIf is tested on every page", async () => {
  const answer = (request) => ({ ...pagesOfOne(1)(request), errcode: pageOf(request) === 2 ? 45009 : 0 });
  const { it } = await api({ pages, errorIf: "{{response.body.errcode != 0}}" }, answer);
  expect((await it()).error.message).toContain("45009");
});

test.each([
  ["{{response.body.data ?: []}}", {}],
  ["{{response.body.data ?: []}}", { data: null }],
  ["{{response.body.data[amount > 5]}}", { data: [{ amount: 1 }] }],
])("items of %s find none in %j", async (items, body) => {
  const { it } = await api({ pages: { by: "link", items } }, () => body);
  expect((await it()).result).toEqual({ items: [], more: false });
});

test.each([
  { by: "link", next: "{{response.body.`@odata.nextLink`}}" },
  { by: "cursor", next: "{{response.body.`@odata.nextLink`}}" },
  { by: "link" },
])("the next page's URL in the body is followed within the origin, with %j", async (how) => {
  let host;
  const { it, requests } = await api({ pages: { ...how, items: "{{response.body.value}}" } }, (request) => {
    const page = pageOf(request);
    return {
      value: [page],
      "@odata.nextLink": page < 3 ? `http://${host ?? request.headers.host}/x?page=${page + 1}` : undefined,
    };
  });
  expect((await it()).result).toEqual({ items: [1, 2, 3], more: false });
  host = "other.invalid";
  expect((await it()).error.message).toContain("another origin");
  expect(requests).toHaveLength(4);
});

test("a later step that computes from incomplete pages does not run", async () => {
  const steps = [
    { id: "all", skill: "it" },
    { id: "bill", skill: "write", args: { total: "{{$sum(steps.all.items.amount)}}" } },
  ];
  const place = await api({ pages }, pagesOfOne(25), { others: [handler("write"), skill("flow", { steps })] });
  expect((await place.skills.call("flow")).error.message).toMatch(/Step "bill".*more pages/);
  expect(effectsIn(place)).toEqual([]);
});

test("truncation is tracked for the result that it affected, whatever its shape, and for no other", async () => {
  const paged = (name, fields) => skill(name, { http: { connection: "api", url: "/x", pages, ...fields } });
  const shaped = (flag) => ({ result: { items: "{{response.body.items}}", [flag]: "{{response.body.more}}" } });
  const [all, recent] = ["it", "recent"].map((name) => ({ id: name, skill: name }));
  const inner = [
    paged("recent", { pages: { ...pages, max: 1 } }),
    paged("renamed", shaped("hasMore")),
    paged("own_flag", { pages: undefined, result: { items: [{ amount: 1 }], more: true } }),
    skill("all_last", { steps: [recent, all] }),
    skill("recent_last", { steps: [all, recent] }),
  ];
  const sum = "{{$sum(steps.q.items.amount)}}";
  const over = (name, result = sum, prefix = "sum") =>
    skill(`${prefix}_${name}`, { steps: [{ id: "q", skill: name }], result });
  const others = [
    ...inner,
    ...inner.map(({ name }) => over(name)),
    over("renamed", [sum, "{{steps.q.hasMore}}"], "knows"),
  ];
  const { skills } = await api({ pages }, pagesOfOne(25), { others });
  expect((await skills.call("sum_all_last")).error.message).toContain("read steps.q.more");
  expect((await skills.call("sum_renamed")).error.message).toContain("read steps.q.hasMore");
  expect((await skills.call("knows_renamed")).result).toEqual([10, true]);
  for (const name of ["sum_recent_last", "sum_own_flag"]) expect((await skills.call(name)).result).toBe(1);
});

test("truncated rows are an error in a result or a step, unless it reads the truncated flag", async () => {
  const numbers = (count, value = "1") =>
    `with recursive n (i) as (select 1 union all select i + 1 from n where i < ${count}) select ${value} as v from n`;
  const sql = (name, fields) =>
    skill(name, { readOnly: true, sql: { connection: "db", query: numbers(2000), ...fields } });
  const flow = (name, inner, result) => skill(name, { steps: [{ id: "q", skill: inner }], result });
  const count = "{{$count(steps.q.rows)}}";
  const records = [
    { ...sql("create", { query: "create table t (a)" }), readOnly: false },
    sql("all"),
    sql("top", { maxRows: 5 }),
    sql("large", { query: numbers(30, "hex(zeroblob(300000))"), maxRows: 100, result: "{{$count(rows)}}" }),
    flow("counts", "all", count),
    flow("knows", "all", [count, "{{steps.q.truncated}}"]),
    flow("passes", "top"),
    flow("counts_top", "passes", count),
  ];
  const { skills } = await open(project({ connections: { db: { sql: "sqlite:a.db" } }, skills: records }, FILES));
  await skills.call("create");
  for (const name of ["counts", "large"]) expect((await skills.call(name)).error.message).toContain("more rows");
  expect((await skills.call("knows")).result).toEqual([1000, true]);
  expect((await skills.call("counts_top")).result).toBe(5);
});

const [SUM, ERROR] = ["{{$sum(steps.q.rows.v)}}", /more rows/];

test.each([
  ["a handler", "passes", undefined, SUM, ERROR],
  ["a handler that deals with it", "counts", undefined, "{{steps.q.count}}", "1000+"],
  [
    "a result with another boolean",
    "all",
    { rows: "{{rows}}", cut: "{{truncated}}", ok: true },
    "{{steps.q.ok ? $sum(steps.q.rows.v)}}",
    ERROR,
  ],
  ["a result with a note", "all", { rows: "{{rows}}", note: "{{truncated ? 'more'}}" }, SUM, ERROR],
  [
    "a result that deals with it",
    "all",
    { any: "{{rowCount > 0}}", count: "{{truncated ? '1000+' : rowCount}}" },
    "{{steps.q.count}}",
    "1000+",
  ],
  ["one expression", "all", "{{ {'rows': rows, 'truncated': truncated} }}", SUM, ERROR],
  ["a field that has none of it", "all", { page: "{{response}}", name: "甲" }, "{{steps.q.name}}", "甲"],
  [
    "a result that nests it",
    "all",
    { page: "{{response}}" },
    "{{$count(steps.q.page.rows)}}",
    /steps.q.page.truncated/,
  ],
  ["a step's arguments", "hands_on", undefined, "{{steps.q}}", ERROR],
  ["a read's count", "all", undefined, "{{steps.q.rowCount}}", ERROR],
  ["a write's count", "fill", undefined, "{{steps.q.rowCount}}", 2000],
])("truncated rows that pass through %s", async (_, inner, shape, result, expected) => {
  const numbers =
    "with recursive n (i) as (select 1 union all select i + 1 from n where i < 2000) select 1 as v from n";
  const sql = (name, query, more) => skill(name, { sql: { connection: "db", query, ...more } });
  const records = [
    sql("create", "create table t (v)"),
    sql("fill", `insert into t ${numbers} returning v`),
    sql("all", numbers, { result: shape }),
    ...["passes", "counts"].map((name) => skill(name, { entry: `b.mjs:${name}`, uses: ["all"] })),
    handler("write"),
    skill("hands_on", {
      steps: [
        { id: "a", skill: "all" },
        { id: "b", skill: "write", args: { data: "{{steps.a}}" } },
      ],
    }),
    skill("flow", { steps: [{ id: "q", skill: inner }], result }),
  ];
  const code = `export const passes = (_, ctx) => ctx.call("all");
    export const counts = async (_, ctx) => ({ ok: true, count: (await ctx.call("all")).rowCount + "+" });`;
  const manifest = { connections: { db: { sql: "sqlite:a.db" } }, skills: records };
  const { skills } = await open(project(manifest, { ...FILES, "b.mjs": code }));
  await skills.call("create");
  const outcome = await skills.call("flow");
  if (expected instanceof RegExp) expect(outcome.error.message).toMatch(expected);
  else expect(outcome.result).toBe(expected);
});
