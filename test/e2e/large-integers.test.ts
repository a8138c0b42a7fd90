import { spawn } from "node:child_process";
import { once } from "node:events";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { parseReply } from "../../src/util/json.ts";
import { calls, mockServer, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { mcpClient } from "../support/mcp.ts";
import { CLI, cli, object, open, project, serve, skill } from "../support/project.ts";

const ID = "1800000000000000123";
const INT64 = { type: "integer", format: "int64" };
const echo = (id) =>
  project([skill("echo", { entry: "a.mjs", parameters: object({ id }) })], {
    "a.mjs": "export const run = (args) => args",
  });
const rpc = (args) => `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":${args}}}`;
const fromRpc = ({ result }) => ({ ...result._meta["skill-dispatcher/call"], result: result.structuredContent });

const SURFACES = {
  REST: ({ call }, args) => call("echo", args),
  batch: async ({ post }, args) =>
    (await post("/batch", `{"calls":[{"skill":"echo","args":${args}}]}`)).body.results[0],
  async job({ call, get }, args) {
    const { job, error } = await call("echo", args, { prefer: "respond-async" });
    return job ? (await get(`/jobs/${job.id}?wait=10`)).body.job : { error };
  },
  chat: async ({ post }, args) => (await post("/chat", { message: args })).body.calls[0],
  CLI: async ({ registry }, args) => JSON.parse((await cli(["call", "echo", args, "--registry", registry])).stdout),
  "MCP over HTTP": async ({ post }, args) =>
    fromRpc((await post("/mcp", rpc(args), { accept: "application/json, text/event-stream" })).body),
  async "MCP over stdio"({ registry }, args) {
    const child = spawn(process.execPath, [CLI, "mcp", "--registry", registry]);
    onTestFinished(() => child.stdin.end() && once(child, "exit"));
    child.stdin.write(`${rpc(args)}\n`);
    return fromRpc(JSON.parse((await once(child.stdout, "data"))[0]));
  },
};

test.each(Object.keys(SURFACES))("%s keeps a large integer's digits, or refuses it", async (surface) => {
  const { env } = await scriptedModel(({ body: { messages } }) =>
    messages.at(-1).role === "tool" ? says("") : calls(toolCall("echo", messages.at(-1).content)),
  );
  const send = async (schema) => SURFACES[surface](await serve(echo(schema), env), `{"id":${ID}}`);
  expect((await send(INT64)).result).toEqual({ id: ID });
  expect((await send({ type: "integer" })).error).toMatchObject({
    code: "INVALID_ARGS",
    details: [{ path: "/id", message: expect.stringContaining('the format "int64"') }],
  });
});

test("a large number that keeps its digits stays a number", async () => {
  const { call } = await serve(echo({ type: "number" }));
  for (const id of [1e18, 2 ** 53, 6.02e23]) expect((await call("echo", { id })).result).toEqual({ id });
});

test.each([`${ID}.0`, "1.800000000000000123e18", "18000000000000001230E-1"])("%s is that integer too", async (id) => {
  const { call } = await serve(echo(INT64));
  expect((await call("echo", `{"id":${id}}`)).result).toEqual({ id: ID });
});

test.each(["5972000000000000000000000", "1.0000000000000001e+23", "9007199254740994.0"])(
  "the quantity %s stays a number",
  async (id) => {
    const { call } = await serve(echo({ type: "number" }));
    expect((await call("echo", `{"id":${id}}`)).result).toEqual({ id: Number(id) });
  },
);

test("a reply's large integer meets the type number where a number holds it exactly", async () => {
  const printing = (name, cap) =>
    skill(name, {
      returns: object({ cap: { type: "number" } }),
      command: { argv: ["echo", `{"cap":${cap}}`], output: "json" },
    });
  const { skills } = await open(project([printing("round", "25000000000000000"), printing("odd", ID)]));
  expect((await skills.call("round")).result).toEqual({ cap: 2.5e16 });
  expect((await skills.call("odd")).error.code).toBe("INVALID_OUTPUT");
});

test("an id that a template turns into text is sent as text", async () => {
  const stdin = { id: "{{args.id}}", text: "{{$string(args.id)}}" };
  const { call } = await serve(
    project([skill("cat", { parameters: object({ id: INT64 }), command: { argv: ["cat"], stdin } })]),
  );
  expect((await call("cat", { id: ID })).result).toBe(`{"id":${ID},"text":"${ID}"}`);
});

test("a large integer that a model's client may have rounded is refused", async () => {
  const { call } = await mcpClient("2026", await serve(echo(INT64)));
  expect((await call("echo", { id: Number(ID) })).content[0].text).toMatch(/^INVALID_ARGS.*digits as a string/);
  expect((await call("echo", { id: ID })).structuredContent).toEqual({ id: ID });
});

test("int64 takes only integers within its range and its bounds", async () => {
  const { skills } = await open(echo({ ...INT64, minimum: 1 }));
  for (const id of ["9223372036854775808", `-${ID}`, `0${ID}`, "12", 1.5, null, 0])
    expect((await skills.call("echo", { id })).error?.code, `${id}`).toBe("INVALID_ARGS");
  expect((await skills.call("echo", { id: "12" }, { repair: true })).result).toEqual({ id: 12 });
});

test("an imported API gets the id as its own number, and its reply keeps the digits", async () => {
  const api = await mockServer((_, response) =>
    response.setHeader("content-type", "application/json").end(`{"id":${ID}}`),
  );
  const json = { "application/json": { schema: object({ ids: { items: INT64 }, note: { type: "string" } }) } };
  const operation = {
    operationId: "remove",
    parameters: [{ name: "id", in: "path", required: true, schema: INT64 }],
    requestBody: { content: json },
  };
  const place = project(undefined, {
    "api.json": {
      openapi: "3.0.3",
      info: { title: "A", version: "1" },
      servers: [{ url: api.url }],
      paths: { "/posts/{id}": { delete: operation } },
    },
  });
  await cli(["import", "openapi", "api.json", "--out", place.registry], { cwd: place.root });
  const { call } = await serve(place);
  expect((await call("remove", `{"id":${ID},"ids":["${ID}",7],"note":"${ID}"}`)).result).toEqual({ id: ID });
  expect(api.requests[0]).toMatchObject({ url: `/posts/${ID}`, text: `{"ids":[${ID},7],"note":"${ID}"}` });
});

test("an id passes through commands and steps, and meets an MCP client's check of returns", async () => {
  const parameters = object({ id: INT64 });
  const steps = [
    { id: "a", skill: "cat", args: "{{args}}" },
    { id: "b", skill: "cat", args: "{{steps.a}}" },
  ];
  const served = await serve(
    project([
      skill("cat", { parameters, command: { argv: ["cat"], stdin: "{{args}}", output: "json" } }),
      skill("text", { parameters, command: { argv: ["cat"], stdin: "{{args}}" } }),
      skill("twice", { parameters, returns: parameters, steps }),
    ]),
  );
  expect((await served.call("text", { id: ID })).result).toBe(`{"id":${ID}}`);
  const { call, list } = await mcpClient("1.x", served);
  await list();
  expect((await call("twice", { id: ID })).structuredContent).toEqual({ id: ID });
});

test("a template never rounds an integer", async () => {
  const printing = (name, text) => skill(name, { parameters: object({ id: {} }), command: { argv: ["echo", text] } });
  const { skills } = await open(project([printing("cast", "{{$number(args.id)}}"), printing("literal", `{{${ID}}}`)]));
  expect((await skills.call("cast", { id: "12.5" })).result).toBe("12.5\n");
  expect((await skills.call("cast", { id: ID })).error.message).toContain("past 2^53");
  expect(await skills.check()).toMatchObject([{ skill: "literal", message: expect.stringContaining("needs quotes") }]);
});

test("a manifest's large integer keeps its digits, with a warning, and a bound stays a number", async () => {
  const place = echo({ type: ["string", "integer"], maximum: "MAX", default: "ID" });
  place.write(
    "registry/skills.json",
    place.read("registry/skills.json").replace('"MAX"', "9223372036854775807").replace('"ID"', ID),
  );
  const { skills } = await open(place);
  expect((await skills.call("echo")).result).toEqual({ id: ID });
  expect(await skills.check()).toMatchObject([{ severity: "warning", message: expect.stringContaining("in quotes") }]);
});

test("reading exactly changes nothing but the large integers", () => {
  const text = fc.array(fc.constantFrom('"', "\\", ID, " ", ",")).map((parts) => parts.join(""));
  const property = fc.property(text, fc.bigInt({ min: 2n ** 53n, max: 2n ** 80n }), (text, id) => {
    const json = `[${JSON.stringify(text)},${id},-${id},0.${id},${id}.5]`;
    expect(parseReply(json)).toEqual([text, `${id}`, `-${id}`, Number(`0.${id}`), Number(`${id}.5`)]);
  });
  fc.assert(property, { seed: 1 });
});
