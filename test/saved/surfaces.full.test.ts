import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { calls, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { listen } from "../support/events.ts";
import { mcpClient, textOf } from "../support/mcp.ts";
import { startPostgres } from "../support/postgres.ts";
import { cli, eventually, open, serve } from "../support/project.ts";
import { CLIENTS, DOUBLE, echo, KEYS, program, savedProject } from "./project.ts";

let postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres.remove());

describe.each(["SQLite", "PostgreSQL"])("on %s", (kind) => {
  const database = async () => (kind === "SQLite" ? {} : postgres.newDatabase());

  test("the next request on another replica sees a save, a change and a delete", async () => {
    const [place, env] = [savedProject(), await database()];
    const [one, other] = [await serve(place, env), await serve(place, env)];
    await one.call("save_skill", DOUBLE);
    expect((await other.call("double", { n: 1 })).result).toBe(2);
    await one.call("save_skill", { ...DOUBLE, code: "return 'new\0'" });
    expect((await other.call("double", { n: 1 })).result).toBe("new\0");
    await one.call("delete_skill", { name: "double" });
    expect(await other.names()).not.toContain("double");
    const stream = await listen(other);
    await one.call("save_skill", program("later", "return 1"));
    await eventually(() => expect(stream.of("tools/change")).toMatchObject([{ added: ["later"] }]));
  });

  test("a job runs after a restart, unless its code was replaced", async () => {
    const [place, env] = [savedProject(), { ...(await database()), SKILLS_REPLICA_WAIT_SECONDS: "2" }];
    const caller = { name: "ann" };
    const first = (await open(place, { ...env, SKILLS_JOB_CONCURRENCY: "0" })).skills;
    await first.call("save_skill", DOUBLE, { caller });
    await first.call("save_skill", program("which", "return 'old'"), { caller });
    const kept = await first.call("double", { n: 5 }, { caller, async: true });
    const stale = await first.call("which", {}, { caller, async: true });
    await first.call("save_skill", program("which", "return 'new'"), { caller });
    await first.close();
    const { jobs } = (await open(place, env)).skills;
    expect((await jobs.get(kept.job.id, { waitMs: 15_000 })).result).toBe(10);
    expect((await jobs.get(stale.job.id, { waitMs: 15_000 })).error.code).toBe("CONFLICT");
  });
});

test("the command line calls as a client, and lists, moves and deletes", async () => {
  const place = savedProject({ clients: CLIENTS });
  const run = async (args, env) => (await cli(args, { cwd: place.root, env: { ...KEYS, ...env } })).stdout;
  await run(["call", "save_skill", JSON.stringify(DOUBLE), "--caller", "ann"]);
  const env = await postgres.newDatabase();
  await run(["state", "move"], env);
  const double = async (name) => JSON.parse(await run(["call", "double", '{"n":2}', "--caller", name], env));
  expect((await double("ann")).result).toBe(4);
  expect((await double("bob")).error.code).toBe("UNKNOWN_TOOL");
  const [{ id }] = JSON.parse(await run(["saved", "list", "--json"], env)).skills;
  await run(["saved", "delete", id], env);
  expect((await double("ann")).error.code).toBe("UNKNOWN_TOOL");
});

test("MCP lists it, calls it and tells only its owner", async () => {
  const service = await serve(savedProject({ clients: CLIENTS }), KEYS);
  const [ann, bob] = [await mcpClient("2026", service.as(KEYS.ANN)), await mcpClient("2026", service.as(KEYS.BOB))];
  await ann.call("save_skill", DOUBLE);
  await eventually(() => expect(ann.seen.changes).toBe(1));
  expect(await ann.names()).toContain("double");
  expect(textOf(await ann.call("double", { n: 2 }))).toBe("4");
  expect(await bob.names()).not.toContain("double");
  expect(bob.seen.changes).toBe(0);
});

test("MCP over stdio does too", async () => {
  const client = await mcpClient("1.x", ["--registry", savedProject().registry]);
  await client.call("save_skill", DOUBLE);
  await eventually(() => expect(client.seen.changes).toBe(1));
  expect(textOf(await client.call("double", { n: 2 }))).toBe("4");
});

test("/route and /v1 find it among a thousand", async () => {
  const model = await scriptedModel(({ body }) => {
    const last = body.messages.at(-1);
    if (last.role === "tool") return says(last.content);
    const isOffered = body.tools.some((tool) => tool.function.name === "double");
    return isOffered ? calls(toolCall("double", { n: 4 })) : says("None fits");
  });
  const others = Array.from({ length: 1000 }, (_, index) =>
    echo(`other_${index}`, { description: `Read quantity ${index}` }),
  );
  const service = await serve(savedProject({ skills: [echo("echo"), ...others] }), model.env);
  await service.call("save_skill", DOUBLE);
  const message = "Multiply this quantity";
  expect((await service.post("/route", { message })).body.calls).toMatchObject([{ skill: "double", result: 8 }]);
  const request = { model: "skills", messages: [{ role: "user", content: message }] };
  expect((await service.post("/v1/chat/completions", request)).body.choices[0].message.content).toBe("8");
  expect((await service.post("/v1/chat/completions", { ...request, stream: true })).text).toContain('"content":"8"');
  expect((await service.get("/skills?q=read quantity 7&limit=1")).body.skills[0].name).toBe("other_7");
});

test("while the database hangs, shared skills run, and a saved one is not taken for unknown", async () => {
  const { skills } = await open(savedProject(), await postgres.newDatabase());
  await skills.call("save_skill", DOUBLE);
  postgres.pause();
  try {
    expect((await skills.call("echo", { n: 1 })).result).toEqual({ n: 1 });
    expect((await skills.call("double", { n: 1 })).error.code).toBe("STORE_UNAVAILABLE");
  } finally {
    postgres.resume();
  }
});

test("a backup has them", async () => {
  const place = savedProject();
  const run = async (args, env) => (await cli(args, { cwd: place.root, env })).stdout;
  await run(["call", "save_skill", JSON.stringify(DOUBLE)]);
  await run(["state", "backup", "restored/state.db"]);
  expect(await run(["list"], { SKILLS_DATA_DIR: place.path("restored") })).toContain(DOUBLE.description);
});

test("an owner who is crowded out of memory keeps its skills, and is still told of changes", async () => {
  const { skills } = await open(savedProject());
  const ann = { caller: { name: "ann" } };
  await skills.call("save_skill", DOUBLE, ann);
  const changes = [];
  skills.on("tools/change", (change) => changes.push(change));
  for (let index = 0; index < 5100; index++) await skills.call("double", {}, { caller: { name: `user_${index}` } });
  expect((await skills.call("double", { n: 2 }, ann)).result).toBe(4);
  await skills.call("save_skill", program("mine", "return 1"));
  expect(changes).toMatchObject([{ added: ["mine"] }]);
});
