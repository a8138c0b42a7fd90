// Follows docs/guides/clients.md.
import { execFileSync } from "node:child_process";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished, test } from "vitest";
import { blocksOf, installedProject, readPage } from "../support/docs.ts";
import { calls, mockServer, says, toolCall } from "../support/endpoints.ts";
import { BASE_ENV, object, project, serve, skill } from "../support/project.ts";
import { pythonWith, run } from "../support/python.ts";

const GUIDE = readPage("docs/guides/clients.md");
const ADDRESS = "http://127.0.0.1:3000";
const KEY = "key-of-the-shop";
const python = pythonWith(
  ...GUIDE.match(/^pip install (.*)/m)[1]
    .replaceAll("'", "")
    .split(" "),
);

async function shop() {
  const place = installedProject();
  const refund = skill("refund", {
    entry: "a.mjs:refund",
    approval: true,
    parameters: object({ order: { type: "integer" } }),
  });
  place.save({ skills: [refund], clients: [{ name: "agent", keyEnv: "SHOP_KEY" }] });
  place.write(
    "a.mjs",
    `import { appendFileSync } from "node:fs";
    export const refund = ({ order }, { paths }) => (appendFileSync(paths.root + "/refunds", order + ";"), { refunded: order });`,
  );
  return serve(place, { SHOP_KEY: KEY });
}

/** The server that a `claude mcp add` line names, with its words split by a real shell. */
function addedBy(line) {
  const printed = execFileSync("sh", ["-c", line.replace("claude mcp add", "printf '%s\\n'")], {
    env: { SHOP_KEY: KEY },
  });
  const [, transport, , ...rest] = `${printed}`.trim().split("\n");
  if (transport === "stdio") return { command: rest[1], args: rest.slice(2) };
  return { url: rest[0], headers: Object.fromEntries([rest[2].split(": ")]) };
}

function serversUnder(heading, { root, url }) {
  const section = GUIDE.split(/^## /m).find((text) => text.startsWith(heading));
  const filled = section
    .replace(/\/path\/to\/shop|\$\{workspaceFolder\}/g, root)
    .replace(/\$\{(env:SHOP_KEY|input:shop-key)\}/g, KEY)
    .replaceAll(ADDRESS, url);
  return blocksOf(filled).flatMap(({ language, body }) => {
    if (language === "sh") return body.trim().split("\n").map(addedBy);
    const { mcpServers, servers = mcpServers } = JSON.parse(body);
    return servers.shop;
  });
}

test.each([
  ["Claude Desktop", 1],
  ["Claude Code", 2],
  ["Cursor", 2],
  ["VS Code", 2],
])("what the guide gives %s lists the tools, from another folder", async (heading, count) => {
  const servers = serversUnder(heading, await shop()).filter(({ command }) => command !== "npx");
  expect(servers).toHaveLength(count);
  for (const { command, args, url, headers } of servers) {
    const client = new Client({ name: "test", version: "1" });
    onTestFinished(() => client.close());
    await client.connect(
      url
        ? new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } })
        : new StdioClientTransport({ command, args, cwd: project().root, stderr: "ignore" }),
    );
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["refund", "wait_for_job"]);
  }
});

function asResponse({ content, tool_calls }, index) {
  const id = `item_${index}`;
  const item = tool_calls
    ? { type: "function_call", id, call_id: tool_calls[0].id, ...tool_calls[0].function }
    : { type: "message", id, role: "assistant", content: [{ type: "output_text", text: content, annotations: [] }] };
  return {
    id: `resp_${index}`,
    object: "response",
    created_at: 1,
    model: "scripted",
    status: "completed",
    output: [item],
  };
}

function asCompletion(message, index) {
  const choice = {
    index: 0,
    message: { role: "assistant", ...message },
    finish_reason: message.content ? "stop" : "tool_calls",
  };
  return { id: `chat_${index}`, object: "chat.completion", created: 1, model: "scripted", choices: [choice] };
}

const textIn = (result) => (typeof result === "string" ? result : result.map(({ text }) => text).join(""));

/**
 * A model on both of OpenAI's APIs. It asks for a refund, and calls `wait_for_job` with `argsOf(advice)` for as long as it
 * is told to. The person approves once it has waited `waits` times.
 */
async function waitingModel(served, waits, argsOf) {
  const results = [];
  async function next(last, id) {
    if (last.role === "user") return calls(toolCall("refund", { order: 7 }, id));
    results.push(textIn(last.output ?? last.content));
    const advice = /wait_for_job with (\{.*?\})/.exec(results.at(-1).replaceAll("\\", ""))?.[1];
    if (!advice) return says(`It gave ${results.at(-1)}`);
    if (results.length === waits + 1) await served.skills.jobs.approve(JSON.parse(advice).id);
    return calls(toolCall("wait_for_job", argsOf(JSON.parse(advice)), id));
  }
  const { url } = await mockServer(async ({ body: { input, messages } }, _, index) => {
    const reply = await next((input ?? messages).at(-1), `call_${index}`);
    return input ? asResponse(reply, index) : asCompletion(reply, index);
  });
  return { url, results };
}

const OFFLINE = { OPENAI_AGENTS_DISABLE_TRACING: "1", LANGSMITH_TRACING: "false", FASTMCP_CHECK_FOR_UPDATES: "off" };
const forAMinute = ({ id }) => ({ id, seconds: 60 });

test.each([
  { file: "with_openai_agents.py", when: "its model asks for longer than its timeout", waits: 2, argsOf: forAMinute },
  {
    file: "with_openai_agents.py",
    when: "it waits for more than its ten turns",
    waits: 11,
    argsOf: (args) => ({ ...args, seconds: 0 }),
  },
  { file: "with_pydantic_ai.py", when: "each wait is an error", waits: 2, argsOf: ({ id }) => ({ id, seconds: 6 }) },
  {
    file: "with_pydantic_ai.py",
    when: "it raises on errors",
    waits: 3,
    argsOf: (args) => ({ ...args, seconds: 0 }),
    without: ', tool_error_behavior="failed"',
  },
  { file: "with_langgraph.py", when: "each wait is an error", waits: 2, argsOf: ({ id }) => ({ id, seconds: 3 }) },
])("$file takes a call through approval when $when", async ({ file, waits, argsOf, without = "" }) => {
  const served = await shop();
  const model = await waitingModel(served, waits, argsOf);
  const { body } = blocksOf(GUIDE).find(({ path }) => path === file);
  expect(body).toContain(without);
  served.write(file, body.replace(ADDRESS, served.url).replace(without, ""));
  const env = {
    ...BASE_ENV,
    ...OFFLINE,
    SHOP_KEY: KEY,
    MODEL: "scripted",
    OPENAI_API_KEY: "none",
    OPENAI_BASE_URL: `${model.url}/v1`,
  };
  const { stdout } = await run(python, [served.path(file)], { env });
  expect(stdout).toMatch(/^It gave \{"refunded": ?7\}$/m);
  expect(model.results).toHaveLength(waits + 2);
  expect(served.read("refunds")).toBe("7;");
});
