// The official client, calling a server directly. It makes its own load: GET /<seconds> answers as load.lua does.
import { createServer } from "node:http";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const CONCURRENCY = 32;
const client = new Client({ name: "bench", version: "1" });
const args = [join(import.meta.dirname, "stdio-server.js")];
await client.connect(new StdioClientTransport({ command: process.execPath, args }));
await client.listTools();

async function load(seconds) {
  const began = performance.now();
  const times = [];
  let failed = 0;
  async function keepCalling() {
    for (let sent = began; sent - began < seconds * 1000; sent = performance.now()) {
      const { structuredContent } = await client.callTool({ name: "add", arguments: { a: 40_000, b: 2 } });
      if (structuredContent.sum !== 40_002) failed++;
      times.push(performance.now() - sent);
    }
  }
  await Promise.all(Array.from({ length: CONCURRENCY }, keepCalling));
  const rate = (times.length * 1000) / (performance.now() - began);
  return { rate, p99: times.sort((a, b) => a - b)[Math.floor(times.length * 0.99)], failed };
}

createServer(async ({ url }, response) => response.end(JSON.stringify(await load(Number(url.slice(1)))))).listen(
  Number(process.argv[2]),
  "127.0.0.1",
);
