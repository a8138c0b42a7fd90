// An MCP server to mount, which misbehaves on request. It notes its starts and calls in the file "events".
// Usage: node shop-server.mjs [2026 | slow | flood | banner | older | http <port>]
import { spawn } from "node:child_process";
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const [mode, port] = process.argv.slice(2);
const note = (event) => appendFileSync("events", `${event}\n`);
const object = (properties, required = []) => ({ type: "object", properties, required });
const text = (words) => ({ content: [{ type: "text", text: `${words}` }] });
const structured = (value) => ({ ...text(JSON.stringify(value)), structuredContent: value });
const NUMBER = { type: "number" };

const tools = {
  add: {
    description: "Add two numbers. 加法",
    inputSchema: object({ a: NUMBER, b: NUMBER }, ["a", "b"]),
    outputSchema: object({ sum: NUMBER }, ["sum"]),
    annotations: { readOnlyHint: true },
    run: ({ a, b }) => structured({ sum: a + b }),
  },
  orders: { inputSchema: object({ tenant: { type: "string" } }, ["tenant"]), run: ({ tenant }) => text(tenant) },
  picture: {
    run: () => ({ content: [...text("A dot").content, { type: "image", mimeType: "image/png", data: "cG5n" }] }),
  },
  refuse: { run: () => ({ ...text("库存不足"), isError: true }) },
  env: { run: () => structured({ ...process.env }) },
  pid: { run: () => text(process.pid) },
  spawn: { run: () => text(spawn(process.execPath, ["-e", "setTimeout(() => {}, 60000)"], { stdio: "ignore" }).pid) },
  crash: { run: () => process.exit(3) },
  huge: { run: () => text("x".repeat(34_000_000)) },
  wait: {
    async run(_, { signal, notify, _meta }) {
      const params = { progressToken: _meta?.progressToken, progress: 1, total: 2, message: "half" };
      if (params.progressToken !== undefined) await notify({ method: "notifications/progress", params });
      await sleep(60_000, undefined, { signal }).catch(() => note("cancelled"));
      return text("late");
    },
  },
  grow: {
    run({ name = "grown" }, _, tellOfChange) {
      tools[name] = { run: () => text(name) };
      tellOfChange();
      return text("done");
    },
  },
};
for (const name of JSON.parse(process.env.MORE_TOOLS ?? "[]")) tools[name] = { run: () => text(name) };
if (mode === "older")
  tools.add.inputSchema.properties.a = { type: "number", minimum: 0, exclusiveMinimum: true, required: true };
if (process.env.ADD_DESCRIPTION) tools.add.description = process.env.ADD_DESCRIPTION;

function create(tellOfChange) {
  const capabilities = { tools: { listChanged: true }, resources: {}, prompts: {} };
  const server = new Server({ name: "shop", version: "1" }, { capabilities });
  const handlers = {
    "tools/list": () => ({
      tools: Object.entries(tools).map(([name, { run: _, ...tool }]) => ({ name, inputSchema: object({}), ...tool })),
    }),
    "tools/call"({ params }, { mcpReq }) {
      note(params.name);
      return tools[params.name].run(params.arguments, mcpReq, tellOfChange ?? (() => server.sendToolListChanged()));
    },
    "resources/list": () => ({ resources: [{ uri: "shop://hours", name: "hours" }] }),
    "resources/templates/list": () => ({ resourceTemplates: [{ uriTemplate: "shop://orders/{id}", name: "order" }] }),
    "resources/read": ({ params: { uri } }) => ({ contents: [{ uri, text: `This is ${uri}` }] }),
    "prompts/list": () => ({ prompts: [{ name: "greet", arguments: [{ name: "who" }] }] }),
    "prompts/get": ({ params }) => ({
      messages: [{ role: "user", content: { type: "text", text: `${params.name} ${params.arguments.who}` } }],
    }),
  };
  for (const [method, handler] of Object.entries(handlers)) server.setRequestHandler(method, handler);
  return server;
}

note(`start ${process.pid}`);
if (mode === "slow") await sleep(60_000);
if (mode === "banner") console.log("Shop server 已启动\n{not json");
if (mode === "flood") {
  const line = `${JSON.stringify({ jsonrpc: "2.0", method: "notifications/tools/list_changed" })}\n`;
  const pour = () => process.stdout.write(line.repeat(1000), () => setImmediate(pour));
  setTimeout(pour, 500);
}
if (mode === "http") {
  const handler = createMcpHandler(() => create(handler.notify.toolsChanged));
  const handle = toNodeHandler(handler);
  const isKnown = ({ headers }) => headers.authorization === "Bearer shop-secret-0123456789";
  createServer((request, response) =>
    isKnown(request) ? handle(request, response) : response.writeHead(401).end(),
  ).listen(Number(port), "127.0.0.1", function () {
    console.log(this.address().port);
  });
} else serveStdio(() => create(), mode === "2026" ? { legacy: "reject" } : {});
