// The official SDK's low-level server: with one session that all callers share, or with its stateless handler.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { NodeStreamableHTTPServerTransport, toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, Server } from "@modelcontextprotocol/server";
import { Ajv } from "ajv";

const [port, mode] = process.argv.slice(2);
const validate = new Ajv().compile({
  type: "object",
  properties: { a: { type: "number" }, b: { type: "number" } },
  required: ["a", "b"],
});

function createPeer() {
  const server = new Server({ name: "peer", version: "1" }, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/call", ({ params: { arguments: args } }) => {
    if (!validate(args)) return { isError: true, content: [] };
    const result = { sum: args.a + args.b };
    return { content: [{ type: "text", text: JSON.stringify(result) }], structuredContent: result };
  });
  return server;
}

const transport = new NodeStreamableHTTPServerTransport({
  sessionIdGenerator: () => "shared",
  enableJsonResponse: true,
});
await createPeer().connect(transport);
const handle =
  mode === "session"
    ? transport.handleRequest.bind(transport)
    : toNodeHandler(createMcpHandler(createPeer, { responseMode: "json" }));
createServer((request, response) =>
  json(request).then(
    (body) => handle(request, response, body),
    () => response.end(),
  ),
).listen(Number(port), "127.0.0.1");
