// An MCP server whose tools ask questions. It notes what they do in the file "events".
// Usage: node bank-server.mjs <2025 | 2026> <stdio | http | sse> [unrelated]
import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync } from "node:fs";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { Server as ServerV1 } from "@modelcontextprotocol/sdk/server/index.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { createMcpHandler, Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const [era, transport, unrelated] = process.argv.slice(2);
const note = (event) => appendFileSync("events", `${event}\n`);
const text = (words) => ({ content: [{ type: "text", text: words }] });
const form = (message, properties, required = Object.keys(properties)) => ({
  message,
  requestedSchema: { type: "object", properties, required },
});
const formsFor = ({ to, twice }) => [
  form(`Pay ${to}?`, { amount: { type: "integer", minimum: 1 }, urgent: { type: "boolean" } }, ["amount"]),
  ...(twice ? [form("Are you sure?", {})] : []),
];
const outcome = ({ to }, answers) =>
  text(`${to} ${answers.map((each) => JSON.stringify(each.content ?? each.action))}`);
const tools = ["pay", "quote", "idle"].map((name) => ({ name, inputSchema: { type: "object" } }));
const info = { name: "bank", version: "1" };

function create2025() {
  const server = new ServerV1(info, { capabilities: { tools: {} } });
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params: { name, arguments: args } }, { requestId }) => {
    note(`begin ${name}`);
    await sleep(args.delayMs ?? 0);
    if (name === "idle" || !server.getClientCapabilities().elicitation) return text("not asked");
    const options = { relatedRequestId: unrelated ? undefined : requestId, timeout: args.patienceMs };
    const answers = [];
    if (args.remind) {
      // It asks again, after giving up on its first question or with that still open.
      const timeout = args.remind === "withdrawn" ? 500 : undefined;
      server.elicitInput(form(`First ${args.to}?`, {}), { ...options, timeout }).catch(() => {});
      await sleep(700);
      note("reminding");
    }
    try {
      for (const each of formsFor(args)) answers.push(await server.elicitInput(each, options));
    } catch (error) {
      note(`unanswered ${args.to}`);
      throw error;
    }
    note(`end ${name}`);
    return outcome(args, answers);
  });
  return server;
}

function create2026() {
  const server = new Server(info, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/list", () => ({ tools }));
  server.setRequestHandler("tools/call", ({ params: { name, arguments: args } }, { mcpReq }) => {
    const state = mcpReq.requestState();
    if (!state) note(`begin ${name}`);
    const answers = state ? [...JSON.parse(state), mcpReq.inputResponses.next] : [];
    const params = formsFor(args)[answers.length];
    if (params) {
      const inputRequests = { next: { method: "elicitation/create", params } };
      return { resultType: "input_required", inputRequests, requestState: JSON.stringify(answers) };
    }
    note(`end ${name}`);
    return outcome(args, answers);
  });
  return server;
}

const sessions = new Map();

async function serveSession(request, response) {
  if (existsSync("refuse")) return response.writeHead(503).end();
  let session = sessions.get(request.headers["mcp-session-id"]);
  if (!session) {
    session = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => sessions.set(id, session),
    });
    await create2025().connect(session);
  }
  await session.handleRequest(request, response);
}

async function serveSse(request, response) {
  const { pathname, searchParams } = new URL(request.url, "http://localhost");
  if (pathname === "/messages") return sessions.get(searchParams.get("sessionId")).handlePostMessage(request, response);
  if (request.method !== "GET") return response.writeHead(405).end();
  const session = new SSEServerTransport("/messages", response);
  sessions.set(session.sessionId, session);
  await create2025().connect(session);
}

if (transport !== "stdio") {
  const legacy = transport === "sse" ? serveSse : serveSession;
  createServer(era === "2026" ? toNodeHandler(createMcpHandler(create2026)) : legacy).listen(
    0,
    "127.0.0.1",
    function () {
      console.log(this.address().port);
    },
  );
} else if (era === "2026") serveStdio(create2026, { legacy: "reject" });
else await create2025().connect(new StdioServerTransport());
