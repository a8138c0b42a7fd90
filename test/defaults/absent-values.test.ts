import { expect, test } from "vitest";
import { compileRules } from "../../src/access/auth-rules.ts";
import { object, open, project, skill } from "../support/project.ts";
import { api, as, effectsIn, FILES, handler, outcomeOf, problemsOf, TEXT } from "./support.ts";

const WITHOUT_ORG = [undefined, {}, { org: null }, { org: "" }, { org: " " }, { org: [] }, { org: {} }];

test.each([
  { headers: { sudo: "{{caller.claims.org}}" } },
  { url: "/x?tenant={{caller.claims.org}}" },
  { query: { tenant: "{{$lowercase(caller.claims.org)}}" } },
  { body: { tenant: "{{'t_' & caller.claims.org}}" } },
  { body: "{{ {'tenant': $$.caller.claims.org} }}" },
  { body: "{{($all := caller.claims; {'tenant': $all.org})}}" },
  { body: "{{ {'tenant': $lookup(caller.claims, 'org')} }}" },
  { body: { isOurs: "{{true ? caller.claims.org != 'other'}}" } },
  { result: "{{caller.claims.org}}" },
])("a request that reads an absent claim in %j is forbidden", async (http) => {
  const { it, requests } = await api(http);
  for (const claims of WITHOUT_ORG)
    expect((await it({}, as(claims && { ...claims, other: 1 }))).error, JSON.stringify(claims)).toMatchObject({
      code: "FORBIDDEN",
      message: expect.stringContaining("caller.claims"),
    });
  expect(requests).toEqual([]);
  expect((await it({}, as({ org: "acme" }))).ok).toBe(true);
});

test("a value computed from a claim is forbidden too when it is absent", async () => {
  const { it, requests } = await api({ headers: { sudo: "{{$split(caller.claims.email, '@')[1]}}" } });
  expect(outcomeOf(await it({}, as({ email: "mei" })))).toBe("FORBIDDEN");
  expect(requests).toEqual([]);
});

test("a fallback, an existence check and a filter that matches nothing do not count as an absent claim", async () => {
  const body = {
    fallback: "{{caller.claims.org ?? 'public'}}",
    tested: "{{$exists(caller.claims.org) ? caller.claims.org}}",
    admins: "{{$count(caller.claims.groups[$ = 'admin'])}}",
    zero: "{{caller.claims.level}}",
  };
  const { it, requests } = await api({ body });
  await it({}, as({ org: "", groups: ["staff"], level: 0 }));
  expect(requests[0].body).toEqual({ fallback: "public", admins: 0, zero: 0 });
});

test("an absent claim stops a query, a command and steps before anything runs or waits", async () => {
  const org = "{{caller.claims.org}}";
  const steps = [
    { id: "a", skill: "write" },
    { id: "b", skill: "write", args: { org } },
  ];
  const records = [
    handler("write"),
    skill("query", { sql: { connection: "db", query: `select 1 where ${org} is null` } }),
    skill("command", { command: { argv: ["echo", ["--org", org]] } }),
    skill("steps", { steps }),
    skill("approved", { steps, approval: true }),
    skill("sometimes", { steps: [{ ...steps[1], if: "{{true}}" }] }),
    skill("never", { steps: [{ ...steps[1], if: "{{false}}" }] }),
  ];
  const place = await open(project({ connections: { db: { sql: "sqlite:a.db" } }, skills: records }, FILES));
  for (const name of ["query", "command", "steps", "approved", "sometimes"])
    expect(outcomeOf(await place.skills.call(name, {}, as({}))), name).toBe("FORBIDDEN");
  expect(outcomeOf(await place.skills.call("never", {}, as({})))).toBe("ok");
  expect(effectsIn(place)).toEqual([]);
});

test.each([
  { body: { text: "Dear {{args.a}}, order {{args.b}} shipped" } },
  { body: "Dear {{args.a}}" },
  { body: { text: "Dear {{$uppercase(args.a)}}" } },
  { headers: { "x-user": "user {{args.a}}" } },
  { url: "/x?q=owner:{{args.a}}" },
  { query: { like: "{{args.a & '%'}}" } },
  { query: { like: "{{«{args.a}%»}}" } },
])("a text with an absent value in %j is an error, which check reports", async (http) => {
  const { it, requests, skills } = await api(http, undefined, { parameters: object({ a: {}, b: {} }, ["b"]) });
  expect((await it({ b: 7 })).error.message).toContain('Send "a"');
  expect((await it({ a: null, b: 7 })).ok).toBe(false);
  expect(requests).toEqual([]);
  expect((await it({ a: "Mei", b: 7 })).ok).toBe(true);
  expect(await skills.check()).toMatchObject([
    { severity: "warning", line: expect.any(Number), message: expect.stringContaining("args.a may be absent") },
  ]);
});

test("check says nothing of a value that is required, has a default or a fallback, or is tested first", async () => {
  const parameters = object({ needed: TEXT, given: { default: "x" }, free: TEXT }, ["needed"]);
  const args = {
    a: "{{args.needed}} {{args.given}} {{args.free ?? ''}}",
    b: "{{$exists(args.free) ? args.free & '%'}}",
    c: "{{args.free}}",
  };
  const steps = [
    { id: "a", skill: "echo", args },
    { id: "b", skill: "echo", if: "{{$exists(args.free)}}", args: { a: "Dear {{args.free}}" } },
  ];
  const { skills } = await open(project([handler("echo"), skill("it", { parameters, steps })], FILES));
  expect(await problemsOf(skills)).toEqual([]);
  expect((await skills.call("it", { needed: "n" })).result).toEqual({ a: "n x " });
});

test("a command's option is left out whole, and any other text needs its values", async () => {
  const parameters = object({ a: TEXT, b: TEXT });
  const command = (name, ...argv) => skill(name, { parameters, command: { argv: ["echo", "x", ...argv] } });
  const { skills } = await open(
    project([
      command("options", "--a={{args.a}}", ["-b", "is {{args.b}}"], "{{args.a}}"),
      command("path", "/srv/{{args.a}}"),
      command("range", "--range={{args.a}}:{{args.b}}"),
    ]),
  );
  expect((await skills.call("options")).result).toBe("x\n");
  expect((await skills.call("path")).error.message).toContain('Send "a"');
  expect((await skills.call("range", { a: "1" })).error.message).toContain('Send "b"');
});

test("in a query an absent value is NULL, and an absent prefix does not match every row", async () => {
  const sql = (name, query) => skill(name, { parameters: object({ prefix: TEXT }), sql: { connection: "db", query } });
  const records = [
    sql("set_up", "create table t (name text)"),
    sql("plain", "select {{args.prefix}} as value"),
    sql("like", "delete from t where name like {{args.prefix & '%'}}"),
  ];
  const { skills } = await open(project({ connections: { db: { sql: "sqlite:a.db" } }, skills: records }));
  await skills.call("set_up");
  expect((await skills.call("plain")).result.rows).toEqual([{ value: null }]);
  expect((await skills.call("like")).error.message).toContain('Send "prefix"');
});

test("an absent value in a later step names the field that the earlier step lacked", async () => {
  const steps = [
    { id: "user", skill: "read" },
    { id: "mail", skill: "write", args: { text: "Dear {{steps.user.name}}" } },
  ];
  const records = [handler("read", { entry: "a.mjs:echo", readOnly: true }), handler("write"), skill("it", { steps })];
  const place = await open(project(records, FILES));
  expect((await place.skills.call("it")).error.message).toMatch(/Step "mail".*steps.user.name/);
  expect(effectsIn(place)).toEqual([]);
});

test("?: is a fallback for an absent claim and for a null, and the error for a null says so", async () => {
  const { it, requests } = await api({ body: { text: "{{caller.claims.org ?: 'none'}}: {{args.a ?: 'you'}}" } });
  await it({ a: null }, as({}));
  expect(requests[0].body).toEqual({ text: "none: you" });
  const keepsNull = await api({ body: { text: "Dear {{args.a ?? 'you'}}" } });
  expect((await keepsNull.it({ a: null })).error.message).toMatch(/that is null.*fallback with \?:/);
});

test("a bound argument's refusal names the claim", async () => {
  const { it } = await api({}, undefined, { bind: { a: "{{caller.claims.org}}" } });
  expect((await it({}, as({}))).error.message).toContain("needs caller.claims.org");
});

test.each([
  ["claims.plan = null", { plan: null }, "matched"],
  ["claims.plan = ''", { plan: "" }, "matched"],
  ["claims.roles = []", { roles: [] }, "matched"],
  ["$not(claims.plan)", { plan: "" }, "matched"],
  ["$not($exists(claims.plan))", { plan: null }, "matched"],
  ["(claims.plan ?? 'free') = 'free'", { plan: "" }, "matched"],
  ["$exists(claims.org)", { org: "甲" }, "matched"],
  ["$exists(claims.org)", { org: "" }, "other"],
  ["claims.org", { org: " " }, "other"],
])("the auth rule {{%s}}, for %j, gives the scope %s", async (condition, claims, scope) => {
  const rules = [{ if: `{{${condition}}}`, scope: "matched" }, { scope: "other" }];
  expect((await compileRules({ rules }).rightsOf(claims)).scope).toBe(scope);
});
