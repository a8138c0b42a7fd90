// An MCP server with no SDK, whose tool "run" answers as its arguments say. The tool "seen" gives the latest such request.
// Usage: node scripted-server.mjs <2025 | 2026> <stdio | http>. EXTRAS has more for the tool "run" in its list.
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setImmediate as nextTurn } from "node:timers/promises";
import { gzipSync } from "node:zlib";

const [era, transport] = process.argv.slice(2);
const isModern = era === "2026";
const complete = isModern ? { resultType: "complete", ttlMs: 0, cacheScope: "private" } : {};
const about = { capabilities: { tools: {} }, instructions: "Run first, then look." };
const tools = [
  { name: "run", inputSchema: { type: "object" }, ...JSON.parse(process.env.EXTRAS ?? "{}") },
  { name: "seen", inputSchema: { type: "object" } },
];
const RESULTS = {
  "tools/list": { tools },
  ...(isModern
    ? { "server/discover": { ...about, supportedVersions: ["2026-07-28"] } }
    : { initialize: { ...about, protocolVersion: "2025-11-25", serverInfo: { name: "scripted", version: "1" } } }),
};
const seen = { runs: 0, cancellations: 0 };

function messagesFor({ id, method, params }, headers) {
  if (method === "notifications/cancelled") seen.cancellations++;
  if (id === undefined) return [];
  const answer = (reply) => ({ jsonrpc: "2.0", id, ...reply });
  if (RESULTS[method]) return [answer({ result: { ...complete, ...RESULTS[method] } })];
  if (method !== "tools/call") return [answer({ error: { code: -32601, message: "Unknown" } })];
  if (params.name === "seen") return [answer({ result: { ...complete, content: [], structuredContent: seen } })];
  Object.assign(seen, { runs: seen.runs + 1, params, headers });
  const { reply, progress = [], metaDepth } = params.arguments;
  if (metaDepth) reply.result._meta = { deep: JSON.parse("[".repeat(metaDepth) + "]".repeat(metaDepth)) };
  const progressToken = params._meta?.progressToken;
  const notices = progressToken === undefined ? [] : progress.map((done) => ({ progressToken, progress: done }));
  return [
    ...notices.map((each) => ({ jsonrpc: "2.0", method: "notifications/progress", params: each })),
    ...(reply ? [answer(reply)] : []),
  ];
}

const eventsOf = (messages, end = "\n") =>
  messages.map((message) => `: note${end}event: message${end}data: ${JSON.stringify(message)}${end}${end}`).join("");
const STREAM = { "content-type": "text/event-stream" };
let unsent = [];

async function serveHttp(request, response) {
  if (request.url === "/moved") return response.writeHead(307, { location: "/mcp" }).end();
  if (request.headers["last-event-id"]) return response.writeHead(200, STREAM).end(eventsOf(unsent));
  if (request.method !== "POST") return response.writeHead(405).end();
  const message = JSON.parse(await text(request));
  const messages = messagesFor(message, request.headers);
  if (message.id === undefined) return response.writeHead(202).end();
  const { status = 200, stream, lineEnd, chunkBytes = 1e6, ending = "end" } = message.params?.arguments ?? {};
  if (!stream) {
    response.writeHead(status, { "content-type": "application/json", ...(!isModern && { "mcp-session-id": "s1" }) });
    return response.end(JSON.stringify(messages.at(-1)));
  }
  if (ending === "gzip")
    return response.writeHead(200, { ...STREAM, "content-encoding": "gzip" }).end(gzipSync(eventsOf(messages)));
  response.writeHead(status, STREAM).flushHeaders();
  if (ending === "resume") {
    unsent = messages;
    return response.end("id: 1\nretry: 10\ndata:\n\n");
  }
  const bytes = Buffer.from(eventsOf(messages, lineEnd));
  for (let from = 0; from < bytes.length; from += chunkBytes) {
    response.write(bytes.subarray(from, from + chunkBytes));
    await nextTurn();
  }
  if (ending === "never") response.on("close", () => (seen.isClosed = true));
  else response[ending]();
}

if (transport === "http")
  createServer(serveHttp).listen(0, "127.0.0.1", function () {
    console.log(this.address().port);
  });
else {
  // From Node 24, `readline` also splits at U+2028, which JSON leaves as it is.
  let partial = "";
  for await (const chunk of process.stdin.setEncoding("utf8")) {
    const lines = (partial + chunk).split("\n");
    partial = lines.pop();
    for (const message of lines.flatMap((line) => messagesFor(JSON.parse(line)))) console.log(JSON.stringify(message));
  }
}
