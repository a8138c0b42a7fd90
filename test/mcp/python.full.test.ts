import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { answer } from "../mounting/bank.ts";
import { serveReady } from "../mounting/shop.ts";
import { mcpClient } from "../support/mcp.ts";
import { eventually, project, serve } from "../support/project.ts";
import { pythonWith, run } from "../support/python.ts";
import { waitingProject } from "./waiting-suite.ts";

const fixture = (name) => join(import.meta.dirname, "python", name);
const python = pythonWith("fastmcp==4.2.10", "mcp==2.4.1");
// Otherwise FastMCP asks the internet for its latest version.
const env = { FASTMCP_CHECK_FOR_UPDATES: "off", PYTHONDONTWRITEBYTECODE: "1" };

const running = (options) => [
  "-c",
  `import runpy, sys; runpy.run_path(sys.argv[1])["mcp"].run(${options})`,
  fixture("server.py"),
];

const ENTRIES = {
  stdio: () => ({ command: python, args: running(""), env }),
  async HTTP() {
    const child = spawn(python, running('"http", host="127.0.0.1", port=0'), {
      env,
      stdio: ["ignore", "ignore", "pipe"],
    });
    const exited = once(child, "exit");
    onTestFinished(() => (child.kill("SIGKILL") ? exited : undefined));
    let log = "";
    child.stderr.on("data", (text) => {
      log += text;
    });
    return { url: `${await eventually(() => /Uvicorn running on (\S+)/.exec(log)[1], 20_000)}/mcp` };
  },
};

test.each(Object.keys(ENTRIES))("a FastMCP server is mounted over %s", async (transport) => {
  const served = await serveReady(project({ skills: [], mcpServers: { stock: await ENTRIES[transport]() } }));
  expect(await served.skills.check()).toEqual([]);
  const progress = [];
  const { result } = await served.skills.call(
    "stock_count",
    { item: "茶" },
    { onProgress: (each) => progress.push(each) },
  );
  expect(result).toEqual({ result: 7 });
  expect(progress).toMatchObject([{ done: 1, total: 1 }]);
  expect((await served.call("stock_count", { item: "酒" })).error).toMatchObject({
    code: "SKILL_ERROR",
    message: "No such item: 酒",
  });
  expect((await served.call("stock_next_id", '{"id":1234567890123456789}')).result).toEqual({
    result: "1234567890123456790",
  });
  const { client } = await mcpClient("2026", served);
  expect((await client.readResource({ uri: "stock://tea" })).contents[0].text).toBe("About tea");
  const { messages } = await client.getPrompt({ name: "stock_reorder", arguments: { item: "茶" } });
  expect(messages[0].content.text).toBe("Order more 茶");
});

test("FastMCP's ctx.elicit over HTTP says which revision it needs, and then reaches a person", async () => {
  const entry = await ENTRIES.HTTP();
  const served = await serveReady(project({ mcpServers: { a: entry, b: { ...entry, revision: 2025 } } }));
  expect((await served.call("a_order")).error.message).toContain('write "revision": 2025');
  expect((await answer(served, (await served.call("b_order")).job, "3")).result).toEqual({ result: "3 ordered" });
});

test("the official Python client takes a refund through approval to its result", async () => {
  const served = await serve(waitingProject({}));
  const refunding = run(python, [fixture("refund.py"), `${served.url}/mcp`], { env });
  const id = await eventually(async () => (await served.get("/jobs?state=awaiting_approval")).body.jobs[0].id, 20_000);
  await served.post(`/jobs/${id}/approve`, {});
  expect(JSON.parse((await refunding).stdout)).toEqual({ refunded: 5 });
  expect(served.read("refunds")).toBe("5\n");
});
