import { expect, test } from "vitest";
import { says, scriptedModel } from "../support/endpoints.ts";
import { mcpClient } from "../support/mcp.ts";
import { eventually, open, project, serve, skill } from "../support/project.ts";

const connections = { db: { sql: "sqlite:a.db", explore: true } };
const ASK = { sql: "select 7 as id" };
const place = (more) => project({ connections, ...more }, { "a.db": "" });

const scopes = {
  all: {},
  star: { allow: ["db_*"] },
  named: { allow: ["db_query", "*"] },
  denied: { allow: ["db_query"], deny: ["db_*"] },
};
const clients = [
  ...Object.keys(scopes).map((scope) => ({ name: scope, scope })),
  { name: "plain" },
  { name: "boss", scope: "star", admin: true },
].map((client) => ({ ...client, keyEnv: `KEY_${client.name}` }));
const KEYS = Object.fromEntries(clients.map(({ name, keyEnv }) => [keyEnv, `${name}-key-of-some-length`]));

test.each([
  ["boss", ["db_tables", "db_query"]],
  ["named", ["db_query"]],
  ["plain", []],
  ["all", []],
  ["star", []],
  ["denied", []],
])("the client %s sees %j, on every surface", async (name, seen) => {
  const client = (await serve(place({ scopes, clients }), KEYS)).as(KEYS[`KEY_${name}`]);
  expect(await client.names()).toEqual(seen);
  expect((await (await mcpClient("2026", client)).names()).filter((tool) => tool.startsWith("db_"))).toEqual(seen);
  expect((await client.get("/openapi.json")).text.includes("db_query")).toBe(seen.length > 0);
  const { result, error } = await client.call("db_query", ASK);
  expect(result?.rows ?? error.code).toEqual(seen.length > 0 ? [{ id: 7 }] : "UNKNOWN_TOOL");
  expect(JSON.stringify(await client.call("db_querry", ASK)).includes("db_query")).toBe(seen.length > 0);
});

test("a host program's own callers get them only as admins, or from a scope that names them", async () => {
  const { skills } = await open(place());
  const code = async (scope, caller) => (await scope.call("db_query", ASK, { caller })).error?.code;
  expect(await code(skills, { name: "mei" })).toBe("UNKNOWN_TOOL");
  expect(await code(skills, { name: "mei", admin: true })).toBeUndefined();
  const scope = skills.scope();
  scope.restrict({ allow: ["db_query"] });
  expect(await code(scope, { name: "mei" })).toBeUndefined();
});

test.each([
  ["star", []],
  ["named", ["db_query"]],
])("this machine's user, confined to the scope %s, sees %j", async (name, seen) => {
  const { skills, registry } = await open(place({ scopes }));
  expect(
    skills
      .scope(name)
      .list()
      .map((each) => each.name),
  ).toEqual(seen);
  const { names } = await mcpClient("2026", ["--registry", registry, "--scope", name]);
  expect((await names()).filter((tool) => tool.startsWith("db_"))).toEqual(seen);
});

test("a waiting job is cancelled when its scope no longer names the skill", async () => {
  const manifest = (allow) => ({
    connections,
    scopes: { named: { allow } },
    clients: [clients[2]],
    overrides: { db_query: { approval: true } },
  });
  const served = await serve(place(manifest(["db_query"])), KEYS);
  const { job } = await served.as(KEYS.KEY_named).call("db_query", ASK);
  served.save(manifest(["db_*"]));
  await served.skills.reload();
  await eventually(async () => expect((await served.skills.jobs.get(job.id)).state).toBe("cancelled"));
});

test.each([
  [undefined, []],
  [["db_*"], []],
  [["*", "db_query"], ["db_query"]],
])("an agent whose skills are %j offers a caller who is no admin %j", async (named, offered) => {
  const model = await scriptedModel(says("ok"));
  const agent = skill("helper", { agent: { instructions: "Help.", skills: named } });
  const { skills } = await open(place({ skills: [agent] }), model.env);
  expect((await skills.call("helper", { message: "hi" }, { caller: { name: "mei" } })).ok).toBe(true);
  expect(model.requests[0].body.tools?.map((tool) => tool.function.name) ?? []).toEqual(offered);
});

test("a step may call one, and cannot treat its truncated rows as complete", async () => {
  const steps = [{ id: "q", skill: "db_query", args: { sql: "select value from generate_series(1, {{args.n}})" } }];
  const counting = skill("count", { parameters: { type: "object" }, steps, result: "{{$count(steps.q.rows)}}" });
  const { skills } = await open(place({ skills: [counting] }));
  const count = (n) => skills.call("count", { n }, { caller: { name: "mei" } });
  expect((await count(5)).result).toBe(5);
  expect((await count(5000)).error.message).toContain("more rows than were read");
});

test("overrides can rename one, and it stays hidden", async () => {
  const { skills } = await open(place({ overrides: { db_query: { name: "ask" }, db_tables: { enabled: false } } }));
  expect(skills.list().map(({ name }) => name)).toEqual(["ask"]);
  expect((await skills.call("ask", ASK, { caller: { name: "mei" } })).error.code).toBe("UNKNOWN_TOOL");
});

test.each([
  [{ connections: { 商店: connections.db } }, "named after this connection"],
  [{ connections: { db: { http: { baseUrl: "https://example.com" }, explore: true } } }, 'has "sql" can be explored'],
  [{ skills: [skill("db_query", { sql: { connection: "db", query: "select 1" } })] }, 'Duplicate name "db_query"'],
  [{ skills: [skill("mine", { sql: { connection: "db", explore: "query" } })] }, "explore"],
])("the manifest %j is refused", async (more, words) => {
  await expect(open(place(more))).rejects.toThrow(words);
});
