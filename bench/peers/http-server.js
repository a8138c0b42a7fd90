// An upstream that costs next to nothing. It adds at /add, and as an MCP tool: at /2025 with a session and event streams,
// as that revision's SDKs answer, and at /2026 with JSON.
import { createServer } from "node:http";

const NUMBER = { type: "number" };
const inputSchema = { type: "object", properties: { a: NUMBER, b: NUMBER }, required: ["a", "b"] };
const about = { capabilities: { tools: {} }, serverInfo: { name: "adder", version: "1" } };
const add = ({ a, b }) => ({ sum: a + b });

const tools = {
  "tools/list": () => ({ tools: [{ name: "add", description: "Add", inputSchema }], ttlMs: 0, cacheScope: "private" }),
  "tools/call"(params) {
    const structuredContent = add(params.arguments);
    return { content: [{ type: "text", text: JSON.stringify(structuredContent) }], structuredContent };
  },
};
const METHODS = {
  "/2025": { ...tools, initialize: () => ({ ...about, protocolVersion: "2025-11-25" }) },
  "/2026": {
    ...tools,
    "server/discover": () => ({ ...about, supportedVersions: ["2026-07-28"], ttlMs: 0, cacheScope: "private" }),
  },
};

function answer(url, body, response) {
  const sendJson = (value) => response.setHeader("content-type", "application/json").end(JSON.stringify(value));
  if (url === "/add") return sendJson(add(body));
  const { id, method, params } = body;
  if (id === undefined) return response.writeHead(202).end();
  const result = METHODS[url][method]?.(params);
  if (!result) return sendJson({ jsonrpc: "2.0", id, error: { code: -32601, message: "No such method" } });
  if (url === "/2026")
    return sendJson({ jsonrpc: "2.0", id, result: Object.assign(result, { resultType: "complete" }) });
  response.writeHead(200, { "content-type": "text/event-stream", "mcp-session-id": "one" });
  response.end(`event: message\ndata: ${JSON.stringify({ jsonrpc: "2.0", id, result })}\n\n`);
}

createServer((request, response) => {
  if (request.method !== "POST") return response.writeHead(405).end();
  let text = "";
  request.on("data", (chunk) => (text += chunk)).on("end", () => answer(request.url, JSON.parse(text), response));
}).listen(0, "127.0.0.1", function () {
  console.log(this.address().port);
});
