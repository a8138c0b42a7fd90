import { expect, test } from "vitest";
import { z } from "zod";
import { serveReady, shopProject } from "../mounting/shop.ts";
import { calls, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { mcpClient, textOf } from "../support/mcp.ts";
import { cli, object, open, project, serve, skill } from "../support/project.ts";
import { as, effectsIn, FILES, handler, outcomeOf, TEXT } from "./support.ts";

const parameters = object({ status: TEXT });
const SUGGESTION = '/state is not a known key. Did you mean "status"?';

test("a misspelt filter deletes nothing, over any surface", async () => {
  const sql = (name, query) => skill(name, { parameters, sql: { connection: "db", query } });
  const records = [
    sql("set_up", ["create table t (status text)", "insert into t values ('open'), ('sent')"]),
    sql("purge", "delete from t where ({{args.status}} is null or status = {{args.status}})"),
    sql("all", "select * from t"),
  ];
  const args = { state: "open" };
  const model = await scriptedModel(calls(toolCall("purge", args)), says(""));
  const served = await serve(project({ connections: { db: { sql: "sqlite:a.db" } }, skills: records }), model.env);
  await served.call("set_up");
  const results = [
    await served.call("purge", args),
    await served.call("purge", args, { prefer: "respond-async" }),
    (await served.post("/skills/purge?repair=true", { state: null })).body,
    (await served.post("/batch", { calls: [{ skill: "purge", args }] })).body.results[0],
    (await served.post("/chat", { message: "Purge" })).body.calls[0],
  ];
  for (const { error } of results)
    expect(error).toMatchObject({ code: "INVALID_ARGS", message: expect.stringContaining(SUGGESTION) });
  expect(textOf(await (await mcpClient("2026", served)).call("purge", args))).toContain(SUGGESTION);
  expect((await served.call("all")).result.rowCount).toBe(2);
});

test("an unknown argument stops a worker, a command, steps and a zod schema", async () => {
  const records = [
    handler("worker", { parameters, isolation: "worker" }),
    skill("command", { parameters, command: { argv: ["sh", "-c", "echo ran >> effects"] } }),
    skill("steps", { parameters, steps: [{ id: "a", skill: "worker" }] }),
  ];
  const place = await open(project(records, FILES));
  place.skills.register(skill("zod", { parameters: z.object({ status: z.string().optional() }), run: () => 1 }));
  for (const name of ["worker", "command", "steps", "zod"])
    expect((await place.skills.call(name, { state: "open" })).error.message, name).toContain(SUGGESTION);
  expect(effectsIn(place)).toEqual([]);
});

test("a schema names its arguments in any branch, and opts out only by saying so", async () => {
  const { skills } = await open(project([]));
  const named = object({ extra: {} });
  const cases = [
    [{ type: "object" }, "ok"],
    [{ type: "object", description: "Anything" }, "ok"],
    [{ ...parameters, additionalProperties: true }, "ok"],
    [{ ...parameters, additionalProperties: { type: "number" } }, "ok"],
    [{ ...parameters, unevaluatedProperties: true }, "ok"],
    [{ ...parameters, patternProperties: { "^x": {} } }, "ok"],
    [{ $ref: "#/$defs/a", $defs: { a: named } }, "ok"],
    [{ ...parameters, allOf: [named] }, "ok"],
    [{ ...parameters, if: named, else: false }, "ok"],
    [{ ...parameters, required: ["extra"] }, "ok"],
    [object({}), "INVALID_ARGS"],
    [{ $ref: "#/$defs/a", $defs: { a: parameters } }, "INVALID_ARGS"],
    [{ anyOf: [{ ...parameters, additionalProperties: false }, parameters] }, "INVALID_ARGS"],
    [{ ...parameters, $schema: "http://json-schema.org/draft-07/schema#" }, "INVALID_ARGS"],
  ];
  for (const [index, [schema, outcome]] of cases.entries()) {
    skills.register(skill(`s${index}`, { parameters: schema, run: () => 1 }));
    expect(outcomeOf(await skills.call(`s${index}`, { extra: 1 })), JSON.stringify(schema)).toBe(outcome);
  }
});

test("a nested object and a mounted tool keep JSON Schema's meaning, and a bound argument is replaced", async () => {
  const bind = { tenant: "{{caller.claims.org}}" };
  const records = [handler("nested", { parameters: object({ filter: parameters }), bind }), handler("any", { bind })];
  const { skills } = await serveReady(shopProject({ skills: records }, FILES));
  const args = { filter: { state: "open" }, tenant: "乙" };
  for (const name of ["nested", "any"])
    expect((await skills.call(name, args, as({ org: "甲" }))).result).toEqual({ ...args, tenant: "甲" });
  expect((await skills.call("shop_add", { a: 1, b: 2, c: 3 })).result).toEqual({ sum: 3 });
});

test("check reports a step's unknown argument at its line", async () => {
  const flow = skill("flow", { steps: [{ id: "a", skill: "purge", args: { state: "open" } }] });
  const { root, read } = project([handler("purge", { parameters }), flow], FILES);
  const line =
    read("registry/skills.json")
      .split("\n")
      .findIndex((text) => text.includes('"state"')) + 1;
  const { code, stdout } = await cli(["check"], { cwd: root });
  expect(code).toBe(1);
  expect(stdout).toMatch(new RegExp(`skills.json:${line}:.*"purge" has no argument "state". Did you mean "status"`));
});
