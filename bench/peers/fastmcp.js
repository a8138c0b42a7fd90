import { FastMCP } from "fastmcp";
import { z } from "zod";

const server = new FastMCP({ name: "peer", version: "1.0.0", ping: { enabled: false } });
server.addTool({
  name: "add",
  parameters: z.object({ a: z.number(), b: z.number() }),
  execute: async ({ a, b }) => JSON.stringify({ sum: a + b }),
});
await server.start({
  transportType: "httpStream",
  httpStream: { port: Number(process.argv[2]), host: "127.0.0.1", enableJsonResponse: true },
});
