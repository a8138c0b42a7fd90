import { get as rawGet } from "node:http";
import fastify from "fastify";
import { expect, onTestFinished, test } from "vitest";
import { skillRoutes } from "../../dist/index.js";
import { ANY_ARGS, object, open, project, serve, serveStarter, skill } from "../support/project.ts";

const echo = { "echo.mjs": "export const run = (args) => args" };
const echoing = (name, fields) =>
  skill(name, { entry: "echo.mjs", parameters: object({ n: { type: "number" } }), ...fields });

test("the list shows no host detail, pages, and has an ETag", async () => {
  const records = [
    echoing("a", { config: { x: 1 }, timeoutMs: 5, tags: ["t"] }),
    echoing("off", { enabled: false }),
    echoing("b"),
    echoing("c"),
  ];
  const { get, skills } = await serve(project(records, echo));
  const { body, headers } = await get("/skills");
  expect(body.skills[0]).toEqual({
    name: "a",
    description: "The a skill",
    tags: ["t"],
    parameters: records[0].parameters,
  });
  expect((await get("/skills/a")).body).toEqual(body.skills[0]);
  const first = (await get("/skills?limit=2")).body;
  const second = (await get(`/skills?limit=2&cursor=${first.nextCursor}`)).body;
  expect([...first.skills, ...second.skills]).toEqual(body.skills);
  expect(body.skills.length).toBe(3);
  expect(second.nextCursor).toBe(undefined);
  for (const query of ["limit=0", "limit=x", "cursor=junk", "limit=1&limit=2"])
    expect((await get(`/skills?${query}`)).status).toBe(400);
  const conditional = { "if-none-match": headers.get("etag") };
  expect((await get("/skills", conditional)).status).toBe(304);
  skills.register(skill("d", { run: () => 1 }));
  expect((await get("/skills", conditional)).status).toBe(200);
});

test("every failure has our shape and its own status", async () => {
  const { post, get } = await serve(project([echoing("echo"), echoing("off", { enabled: false })], echo), {
    SKILLS_MAX_BODY_BYTES: "100000",
  });
  const failures = [
    [post("/skills/not_exist", {}), 404, "UNKNOWN_TOOL"],
    ...["off", "constructor", "__proto__", "x".repeat(300)].map((name) => [
      post(`/skills/${name}`, {}),
      404,
      "UNKNOWN_TOOL",
    ]),
    [post("/skills/echo", { n: "1" }), 400, "INVALID_ARGS"],
    [post("/skills/echo", '{"n":1e999}'), 400, "INVALID_ARGS"],
    [post("/skills/echo", "{oops"), 400, "INVALID_REQUEST"],
    [post("/skills/echo", Buffer.from([0x22, 0xc4, 0xe3, 0x22])), 400, "INVALID_REQUEST"],
    [post("/skills/echo", "{}", { "content-type": "text/plain" }), 415, "INVALID_REQUEST"],
    [post("/skills/echo", { text: "x".repeat(100_000) }), 413, "TOO_LARGE"],
    [post("/skills/echo", `{"a":${"[".repeat(40_000)}${"]".repeat(40_000)}}`), 413, "TOO_LARGE"],
    [post("/skills/%E0%A4%A", {}), 400, "INVALID_REQUEST"],
    [post("/batch", { calls: Array(101).fill({ skill: "echo" }) }), 400, "INVALID_REQUEST"],
    [post("/route", { message: "hi" }), 503, "LLM_NOT_CONFIGURED"],
    [get("/nowhere"), 404, "NOT_FOUND"],
  ];
  for (const [pending, status, code] of failures)
    expect(await pending).toMatchObject({ status, body: { ok: false, error: { code } } });
  expect((await post("/skills/ecko", {})).body.error.message).toContain('Did you mean "echo"?');
  for (const body of [undefined, "", "null", "\ufeff{}"])
    expect((await post("/skills/echo", body)).body.result).toEqual({});
  expect((await post("/skills/echo?repair=true", { n: "1" })).body).toMatchObject({
    result: { n: 1 },
    repairs: [{ path: "/n" }],
  });
});

test("a batch runs in parallel within a bound, keeps its order, and survives a failure", async () => {
  const { post, skills } = await serve(project([]));
  let [running, most] = [0, 0];
  const run = async ({ n }) => {
    most = Math.max(most, ++running);
    await new Promise((done) => setTimeout(done, 40 - n));
    running--;
    if (n === 3) throw new Error("three");
    return n;
  };
  skills.register(skill("wait", { parameters: ANY_ARGS, run }));
  const numbers = [...Array(40).keys()];
  const { body } = await post("/batch", { calls: numbers.map((n) => ({ skill: "wait", args: { n } })) });
  expect(body.results.map(({ result, error }) => result ?? error.code)).toEqual(
    numbers.map((n) => (n === 3 ? "SKILL_FAILED" : n)),
  );
  expect(most).toBe(16);
});

test("a batch's results share one size limit, and only those that do not fit fail", async () => {
  const { post, skills } = await serve(project([]));
  skills.register(skill("text", { parameters: ANY_ARGS, run: ({ length, of = "x" }) => of.repeat(length) }));
  const escaped = await post("/batch", { calls: [{ skill: "text", args: { length: 17e6, of: "\n" } }] });
  expect(escaped.body.results[0].result.length).toBe(17e6);
  const calls = [20e6, 20e6, 3].map((length) => ({ skill: "text", args: { length } }));
  const { results } = (await post("/batch", { calls })).body;
  expect(results.map(({ ok, result, error }) => [ok, result?.length, error?.code])).toEqual([
    [true, 20e6, undefined],
    [false, undefined, "INVALID_OUTPUT"],
    [true, 3, undefined],
  ]);
});

test("a foreign Host or Origin is refused", async () => {
  const { url } = await serveStarter({ SKILLS_ALLOWED_HOSTS: "tools.example.com" });
  const status = (headers, path = "/skills") =>
    new Promise((done) => rawGet(url + path, { headers }, (response) => done(response.resume().statusCode)));
  for (const headers of [
    { host: "evil.example" },
    { host: "127.0.0.1.evil.example" },
    { origin: "https://evil.example" },
    { origin: "null" },
    { origin: "http://localhost:1" },
  ]) {
    expect(await status(headers)).toBe(403);
  }
  for (const headers of [
    {},
    { origin: url },
    { host: "localhost:8080" },
    { host: "tools.example.com", origin: "https://tools.example.com" },
  ]) {
    expect(await status(headers)).toBe(200);
  }
  for (const path of ["/healthz", "/readyz"]) expect(await status({ host: "pod.internal" }, path)).toBe(200);
});

test("the routes are a plugin that leaves the rest of an app alone", async () => {
  const { skills } = await open(project([echoing("echo")], echo));
  const app = fastify().post("/own", async (request) => request.body);
  app.register(skillRoutes, { dispatcher: skills, prefix: "/tools" });
  const url = await app.listen({ port: 0, host: "127.0.0.1" });
  onTestFinished(() => app.close());
  expect(await (await fetch(`${url}/own`, { method: "POST", body: "plain" })).text()).toBe("plain");
  expect(await (await fetch(`${url}/tools/skills/echo`, { method: "POST" })).json()).toMatchObject({
    ok: true,
    result: {},
  });
});
