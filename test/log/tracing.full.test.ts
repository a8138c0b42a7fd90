import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { calls, mockServer, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import {
  BASE_ENV,
  eventually,
  object,
  project,
  REPO,
  serve,
  skill,
  spawnCli,
  spawnServer,
} from "../support/project.ts";

const CALLERS_SPAN = "00f067aa0ba902b7";
const traceId = (digit) => `${digit}`.repeat(32);
const inTrace = (digit) => ({ traceparent: `00-${traceId(digit)}-${CALLERS_SPAN}-01` });
const parameters = object({ text: { type: "string" } });
const ECHO = { "a.mjs": "export const run = (args) => args; export const nest = (_, ctx) => ctx.call('echo');" };
const echo = skill("echo", { entry: "a.mjs", parameters });

async function collector() {
  const { url, requests } = await mockServer(() => ({}));
  const spans = () =>
    requests.flatMap(({ body }) => body.resourceSpans.flatMap((each) => each.scopeSpans.flatMap(({ spans }) => spans)));
  const childrenOf = (id, parent) => spans().filter((span) => span.traceId === id && span.parentSpanId === parent);
  const treeUnder = (id, parent) =>
    childrenOf(id, parent)
      .sort((a, b) => a.name.localeCompare(b.name))
      .map(({ name, spanId }) => [name, ...treeUnder(id, spanId)]);
  return {
    requests,
    spans,
    env: { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_PROTOCOL: "http/json", OTEL_BSP_SCHEDULE_DELAY: "20" },
    expectTree: (digit, tree) => eventually(() => expect(treeUnder(traceId(digit), CALLERS_SPAN)).toEqual([tree])),
  };
}

const attributesOf = ({ attributes }) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));

test("steps, queries and requests are in the caller's trace, which is propagated upstream with no argument in it", async () => {
  const [traces, api] = [await collector(), await mockServer(() => ({}))];
  const steps = ["look", "post", "run"].map((id) => ({ id, skill: id, args: { text: "{{args.text}}" } }));
  const skills = [
    skill("look", { parameters, sql: { connection: "db", query: ["create table t (a)", "select {{args.text}}"] } }),
    skill("post", { parameters, http: { url: `${api.url}/{{args.text}}` } }),
    skill("run", { parameters, command: { argv: [process.execPath, "-p", "process.env.TRACEPARENT"] } }),
    skill("all", { parameters, steps }),
  ];
  const served = await spawnServer(project({ connections: { db: { sql: "sqlite:a.db" } }, skills }), traces.env);
  expect((await served.call("all", { text: "private" }, inTrace(1))).result).toContain(traceId(1));
  await served.call("all", { text: ["private"] });
  await served.call("private");
  await traces.expectTree(1, [
    "execute_tool all",
    ["execute_tool look", ["query db"]],
    ["execute_tool post", ["GET"]],
    ["execute_tool run"],
  ]);
  const { spanId } = traces.spans().find(({ name }) => name === "GET");
  expect(api.requests[0].headers.traceparent).toBe(`00-${traceId(1)}-${spanId}-01`);
  const failures = () => traces.spans().filter(({ status }) => status.code === 2);
  await eventually(() =>
    expect(failures().map((span) => attributesOf(span)["error.type"])).toEqual(["INVALID_ARGS", "UNKNOWN_TOOL"]),
  );
  expect(traces.requests.map(({ text }) => text).join()).not.toContain("private");
});

test("an approved job runs in the trace of its call, in another process too", async () => {
  const traces = await collector();
  const place = project([{ ...echo, approval: true }], ECHO);
  const front = await spawnServer(place, { ...traces.env, SKILLS_JOB_CONCURRENCY: "0" });
  await spawnServer(place, traces.env);
  const { job } = await front.call("echo", {}, inTrace(1));
  await front.post(`/jobs/${job.id}/approve`, {}, inTrace(2));
  await traces.expectTree(1, ["execute_tool echo", ["execute_tool echo"]]);
  expect(traces.spans().map(({ status }) => status.code)).toEqual([0, 0]);
});

test("callers who share a worker keep their own traces", async () => {
  const traces = await collector();
  const nest = skill("nest", { entry: "a.mjs:nest", isolation: "worker", uses: ["echo"] });
  const served = await spawnServer(project([echo, nest], ECHO), traces.env);
  await Promise.all([1, 2].map((digit) => served.call("nest", {}, inTrace(digit))));
  for (const digit of [1, 2]) await traces.expectTree(digit, ["execute_tool nest", ["execute_tool echo"]]);
});

test("MCP's _meta carries the trace in, and on to a mounted server", async () => {
  const traces = await collector();
  const inner = await spawnServer(project([echo], ECHO), traces.env);
  const outer = await spawnServer(
    project({ skills: [], mcpServers: { far: { url: `${inner.url}/mcp` } } }),
    traces.env,
  );
  const params = { name: "far_echo", _meta: inTrace(1) };
  await eventually(async () => expect(await outer.names()).toContain("far_echo"));
  await outer.post("/mcp", { jsonrpc: "2.0", id: 1, method: "tools/call", params });
  await traces.expectTree(1, ["tools/call far_echo", ["tools/call echo", ["tools/call echo"]]]);
});

test("a chat, an agent and routing have their model's requests and their calls under them", async () => {
  const traces = await collector();
  const model = await scriptedModel(({ body }) =>
    body.messages.at(-1).role === "tool" ? says("Done") : calls(toolCall("echo", {})),
  );
  const desk = skill("desk", { agent: { instructions: "Help" } });
  const served = await spawnServer(project([echo, desk], ECHO), { ...traces.env, ...model.env });
  await served.post("/chat", { message: "hi" }, inTrace(1));
  await served.post("/chat", { message: "hi", agent: "desk" }, inTrace(2));
  await served.post("/route", { message: "hi" }, inTrace(3));
  const [ask, call] = [["chat scripted"], ["execute_tool echo"]];
  await traces.expectTree(1, ["invoke_agent skills", ask, ask, call]);
  await traces.expectTree(2, ["invoke_agent desk", ask, ask, call]);
  await traces.expectTree(3, ["invoke_agent route", ask, call]);
  expect(model.requests[0].headers.traceparent).toContain(traceId(1));
  expect(attributesOf(traces.spans().find(({ name }) => name === ask[0]))["gen_ai.usage.output_tokens"]).toBe(5);
});

test("a command sends its spans before it exits, as protobuf by default", async () => {
  const { url, requests } = await mockServer(() => ({}));
  const place = project([echo], { ...ECHO, ".env": `OTEL_EXPORTER_OTLP_ENDPOINT=${url}\nOTEL_SERVICE_NAME=商店` });
  await spawnCli(["call", "echo"], { cwd: place.root });
  expect(requests).toMatchObject([{ url: "/v1/traces", headers: { "content-type": "application/x-protobuf" } }]);
  expect(requests[0].text).toContain("商店");
});

test("a command says so when the collector does not take its spans", async () => {
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: (await mockServer(() => undefined)).url };
  const { code, stderr } = await spawnCli(["call", "echo"], { cwd: project([echo], ECHO).root, env });
  expect(code).toBe(0);
  expect(stderr).toContain("The last traces were not sent");
});

test("a protocol that is not supported is reported, and fails no call", async () => {
  const env = { OTEL_TRACES_EXPORTER: "otlp", OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" };
  const { code, stderr } = await spawnCli(["call", "echo"], { cwd: project([echo], ECHO).root, env });
  expect(code).toBe(0);
  expect(stderr).toContain('"grpc" is not supported');
});

test("with no OTEL_ variable, no trace is passed on", async () => {
  const api = await mockServer(() => ({}));
  await (await serve(project([skill("get", { http: { url: api.url } })]))).call("get", {}, inTrace(1));
  expect(api.requests[0].headers).not.toHaveProperty("traceparent");
});

test("it joins the host's SDK, between the host's span and a handler's own", () => {
  const app = `import { trace } from "@opentelemetry/api";
    import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
    import { createDispatcher } from ${JSON.stringify(join(REPO, "dist/index.js"))};
    const exporter = new InMemorySpanExporter();
    new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
    const tracer = trace.getTracer("app");
    const skills = await createDispatcher();
    skills.register({ name: "work", description: "Work", run: () => tracer.startSpan("inner").end() });
    await tracer.startActiveSpan("outer", (span) => skills.call("work").then(() => span.end()));
    await skills.close();
    const spans = exporter.getFinishedSpans();
    const nameOf = (parent) => spans.find((span) => span.spanContext().spanId === parent?.spanId)?.name;
    console.log(JSON.stringify(Object.fromEntries(spans.map((span) => [span.name, nameOf(span.parentSpanContext)]))));`;
  const place = project([], { "app.mjs": app });
  symlinkSync(join(REPO, "node_modules"), place.path("node_modules"));
  const parents = JSON.parse(execFileSync(process.execPath, ["app.mjs"], { cwd: place.root, env: BASE_ENV }));
  expect(parents).toEqual({ inner: "execute_tool work", "execute_tool work": "outer" });
});
