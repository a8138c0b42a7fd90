import Fastify from "fastify";
import { expect, onTestFinished, test } from "vitest";
import { skillRoutes } from "../../dist/index.js";
import { mockServer } from "../support/endpoints.ts";
import { mcpClient, textOf } from "../support/mcp.ts";
import { ANY_ARGS, client, object, open, project, serve, skill } from "../support/project.ts";

const echoing = (fields) =>
  project([skill("echo", { entry: "a.mjs", ...fields })], { "a.mjs": "export const run = (args) => args" });
const TEXT = { type: "string" };

test("a root oneOf and an array without items are listed as providers take them, and still validated", async () => {
  const parameters = {
    type: "object",
    oneOf: [object({ id: TEXT }, ["id"]), object({ tags: { type: "array" } }, ["tags"])],
  };
  const { list, call } = await mcpClient("1.x", await serve(echoing({ parameters })));
  expect((await list())[0].inputSchema).toEqual({
    type: "object",
    properties: { id: TEXT, tags: { type: "array", items: {} } },
  });
  expect(textOf(await call("echo", {}))).toMatch(/INVALID_ARGS/);
});

test.each([
  [{ type: "string", pattern: "^\\d{3}\\-\\d{4}$" }, "555-0100"],
  [{ type: "number", multipleOf: 0.01 }, 19.99],
  [{ type: "array", prefixItems: [TEXT, { type: "number" }], items: false }, ["a", 1]],
  [
    {
      oneOf: [
        { type: "number", multipleOf: 0.01 },
        { type: "number", multipleOf: 0.007 },
      ],
    },
    19.99,
  ],
])("no SDK client throws on a result of %j", async (schema, value) => {
  const served = await serve(echoing({ parameters: ANY_ARGS, returns: object({ value: schema }) }));
  for (const kind of ["1.x", "2025", "2026"]) {
    const { list, call } = await mcpClient(kind, served);
    expect(await list()).toMatchObject([{ outputSchema: { type: "object" } }]);
    expect((await call("echo", { value })).structuredContent).toEqual({ value });
  }
});

test.each([
  ["*/*", "application/json"],
  ["application/json", "application/json"],
  ["text/event-stream", "text/event-stream"],
])("Accept: %s is served", async (accept, type) => {
  const served = await serve(echoing());
  for (const request of [{ method: "tools/list" }, { method: "tools/call", params: { name: "echo" } }]) {
    const { headers, text } = await served.post("/mcp", { jsonrpc: "2.0", id: 1, ...request }, { accept });
    expect(headers.get("content-type")).toContain(type);
    expect(JSON.parse(text.replace(/^event: message\ndata: /, ""))).toMatchObject({ id: 1, result: {} });
  }
});

test("a PDF is a resource block", async () => {
  const pdf = Buffer.concat([Buffer.from("%PDF-1.7\n"), Buffer.alloc(20_000, 0xff)]);
  const { url } = await mockServer((_, response) => response.setHeader("content-type", "application/pdf").end(pdf));
  const { call } = await mcpClient("1.x", await serve(project([skill("invoice", { http: { url } })])));
  expect((await call("invoice")).content).toMatchObject([
    { type: "resource", resource: { mimeType: "application/pdf", blob: pdf.toString("base64") } },
  ]);
});

test.each([{}, { returns: { type: "object" } }])(
  "a file with a name is sent once, for a skill with %j",
  async (fields) => {
    const base64 = Buffer.from("%PDF-1.7 and the rest").toString("base64");
    const file = { contentType: "application/pdf", base64, filename: "发票.pdf" };
    const source = `export const run = () => (${JSON.stringify(file)});`;
    const served = await serve(project([skill("invoice", { entry: "a.mjs", ...fields })], { "a.mjs": source }));
    const { list, call } = await mcpClient("1.x", served);
    await list();
    const result = await call("invoice");
    expect(result.content).toEqual([
      {
        type: "resource",
        resource: { uri: encodeURI("result:bytes/发票.pdf"), mimeType: "application/pdf", blob: base64 },
      },
      { type: "text", text: '{"filename":"发票.pdf"}' },
    ]);
    expect(JSON.stringify(result).split(base64)).toHaveLength(2);
    expect((await served.call("invoice")).result).toEqual(file);
  },
);

test.each([false, true])("/mcp/ is /mcp, in an app whose ignoreTrailingSlash is %s", async (ignoreTrailingSlash) => {
  const { skills } = await open(
    project([skill("hello", { entry: "a.mjs" })], { "a.mjs": "export const run = () => 'hi'" }),
  );
  const app = Fastify({ routerOptions: { ignoreTrailingSlash } }).register(skillRoutes, { dispatcher: skills });
  const url = await app.listen({ port: 0, host: "127.0.0.1" });
  onTestFinished(() => app.close());
  const { body } = await client(url).post("/mcp/", {
    jsonrpc: "2.0",
    id: 1,
    method: "tools/call",
    params: { name: "hello" },
  });
  expect(body.result.content).toEqual([{ type: "text", text: "hi" }]);
});

test.each([
  [{}, { listed: 500, warnings: 1 }],
  [{ SKILLS_MCP_PAGE_SIZE: "1000" }, { listed: 600, warnings: 0 }],
])("a client that reads one page of 600 tools, with the settings %j", async (env, expected) => {
  const records = Array.from({ length: 600 }, (_, index) => skill(`s${index}`, { entry: "a.mjs" }));
  const served = await serve(project(records, { "a.mjs": "" }), env);
  const { tools } = await (await mcpClient("1.x", served)).client.listTools();
  const warnings = served.logs.filter((line) => line.includes("SKILLS_MCP_PAGE_SIZE")).length;
  expect({ listed: tools.length, warnings }).toEqual(expected);
});
