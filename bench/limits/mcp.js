// The limits of mounted servers, and of what MCP clients are sent.
import assert from "node:assert/strict";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { REPO } from "../support.js";
import { endsAfter, reportsOnSaving, savesUntilListed, times, until } from "./subject.js";

/** Its argument says how it misbehaves. */
const SERVER = `import { createInterface } from "node:readline";
const [fault] = process.argv.slice(2);
let page = 0;
const tool = (name) => ({ name, inputSchema: { type: "object" } });
const answers = {
  initialize: () => ({ protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } }),
  "tools/list": () => (fault === "pages" ? { tools: [tool("t" + ++page)], nextCursor: "" + page } : { tools: [tool("huge")] }),
  "tools/call": () => ({ content: [{ type: "text", text: "x".repeat(4e7) }] }),
};
for await (const line of createInterface(process.stdin)) {
  const { id, method, params, error } = JSON.parse(line);
  if (fault === "asks" && (error || method === "tools/call")) {
    const properties = Object.fromEntries(Array.from({ length: params?.arguments.fields }, (_, index) => [index, { type: "string" }]));
    const question = { method: "elicitation/create", params: { message: "Sure?", requestedSchema: { type: "object", properties } } };
    console.log(JSON.stringify({ jsonrpc: "2.0", id, ...(error ? { error } : question) }));
    continue;
  }
  const reply = answers[method] ? { result: answers[method]() } : { error: { code: -32601, message: "Unknown" } };
  if (id !== undefined && fault !== "silent") console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}`;

function mounting({ write }, fault) {
  write("server.mjs", SERVER);
  return { mcpServers: { m: { command: process.execPath, args: ["server.mjs", fault] } } };
}

const callOverMcp = async ({ gives }, name, args) =>
  (await gives("/mcp", { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } }, "ok"))
    .result;

export const MCP_LIMITS = {
  "Mounted servers": {
    check(subject) {
      const mcpServers = Object.fromEntries(times(201, (index) => [`s${index}`, { command: "none" }]));
      return reportsOnSaving(subject, { mcpServers }, "at most 200");
    },
  },
  "A mounted server's start": {
    waits: true,
    async check(subject) {
      subject.save({ ...subject.manifest, ...mounting(subject, "silent") });
      await endsAfter(
        60,
        until(async () => (await subject.get("/status")).servers[0]?.state === "down"),
      );
    },
  },
  "A mounted server's lists": {
    check: (subject) => reportsOnSaving(subject, mounting(subject, "pages"), "1000 pages"),
  },
  "A message from a mounted server": {
    async check(subject) {
      await savesUntilListed(subject, mounting(subject, "huge"), "m_huge");
      await subject.gives("m_huge", {}, "INTERRUPTED");
    },
  },
  "A form that a tool asks a person to fill in": {
    async check(subject) {
      await savesUntilListed(subject, mounting(subject, "asks"), "m_huge");
      await subject.gives("m_huge", { fields: 100 }, "INPUT_REQUIRED");
      await subject.gives("m_huge", { fields: 101 }, "SKILL_ERROR");
    },
  },
  "Calls that a 2025 server or a Python tool keeps open for an answer": {
    async check(subject) {
      await savesUntilListed(subject, mounting(subject, "asks"), "m_huge");
      for (let count = 0; count < 1000; count++) await subject.gives("m_huge", { fields: 1 }, "INPUT_REQUIRED");
      await subject.gives("m_huge", { fields: 1 }, "SKILL_ERROR");
    },
  },
  "An MCP message over stdio": {
    async check({ registry }) {
      const args = [join(REPO, "dist/cli.js"), "mcp", "--registry", registry];
      const client = new Client({ name: "limits", version: "1" });
      await client.connect(new StdioClientTransport({ command: process.execPath, args, stderr: "ignore" }));
      const result = await client.callTool({ name: "text", arguments: { length: 2e7 } }).finally(() => client.close());
      assert.match(result.content[0].text, /Cut after \d+ of 20000000/);
    },
  },
  "One `wait_for_job`": {
    waits: true,
    async check({ registry }) {
      const args = [join(REPO, "dist/cli.js"), "mcp", "--registry", registry];
      const waitsFor = async (seconds, name) => {
        const client = new Client({ name, version: "1" });
        await client.connect(new StdioClientTransport({ command: process.execPath, args, stderr: "ignore" }));
        try {
          const { id } = (await client.callTool({ name: "guarded" }))._meta["skill-dispatcher/call"].job;
          const waiting = client.callTool({ name: "wait_for_job", arguments: { id, seconds: 600 } });
          assert.match((await endsAfter(seconds, waiting)).content[0].text, /APPROVAL_REQUIRED/);
        } finally {
          await client.close();
        }
      };
      await Promise.all([waitsFor(4, "mcp"), waitsFor(50, "other")]);
    },
  },
  "The whole of cut results": {
    async check(subject) {
      const ids = [];
      for (let count = 0; count < 20; count++)
        ids.push((await callOverMcp(subject, "text", { length: 5e6 }))._meta["skill-dispatcher/call"].callId);
      assert.equal((await callOverMcp(subject, "read_result", { id: ids[0] })).isError, true);
      assert.ok(!(await callOverMcp(subject, "read_result", { id: ids.at(-1) })).isError);
    },
  },
};
