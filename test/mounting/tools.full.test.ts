import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { calls, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { mcpClient } from "../support/mcp.ts";
import { cli, eventually, project, REPO, skill } from "../support/project.ts";
import { shared } from "../support/shared.ts";
import { serveReady, shop, shopOverHttp, shopProject } from "./shop.ts";

const messagesOf = async ({ skills }) => (await skills.check()).map(({ message }) => message).join("\n");

describe.each(["stdio", "2026", "banner", "http"])("a server in the mode %s", (mode) => {
  const served = shared(async () => {
    const place = shopProject();
    place.save({ skills: [], mcpServers: { shop: mode === "http" ? (await shopOverHttp(place)).entry : shop(mode) } });
    return serveReady(place);
  });

  test("gives structured results, texts, blocks and errors", async () => {
    expect((await served.call("shop_add", { a: 1, b: 2 })).result).toEqual({ sum: 3 });
    expect((await served.call("shop_orders", { tenant: "甲😀" })).result).toBe("甲😀");
    expect((await served.call("shop_refuse")).error).toMatchObject({ code: "SKILL_ERROR", message: "库存不足" });
    expect((await (await mcpClient("2026", served)).call("shop_picture")).content).toEqual([
      { type: "text", text: "A dot" },
      { type: "image", mimeType: "image/png", data: "cG5n" },
    ]);
  });

  test("reports progress to a client, and is notified of its cancellation", async () => {
    const controller = new AbortController();
    const options = { signal: controller.signal, onprogress: (progress) => controller.abort(progress.message) };
    await expect((await mcpClient("2026", served)).call("shop_wait", {}, options)).rejects.toThrow("half");
    await eventually(() => expect(served.events("cancelled")).toHaveLength(1));
  });

  test("adds a skill when it adds a tool, and our clients are notified", async () => {
    const { seen } = await mcpClient("2026", served);
    await served.call("shop_grow");
    await eventually(async () => expect((await served.call("shop_grown")).result).toBe("grown"));
    await eventually(() => expect(seen.changes).toBe(1));
  });
});

test("arguments are validated here, and calls are searched and logged", async () => {
  const served = await serveReady(shopProject());
  expect((await served.call("shop_add", { a: "one" })).error.code).toBe("INVALID_ARGS");
  expect(served.events("add")).toEqual([]);
  expect((await served.skills.search("加法")).skills[0].name).toBe("shop_add");
  await served.call("shop_add", { a: 1, b: 2 });
  await eventually(() => expect(served.callLog().at(-1)).toMatchObject({ skill: "shop_add", outcome: "ok" }));
});

test("steps and the agent use a mounted tool", async () => {
  const steps = [
    { id: "one", skill: "shop_add", args: { a: 1, b: 2 } },
    { id: "two", skill: "shop_add", args: { a: "{{steps.one.sum}}", b: 4 } },
  ];
  const model = await scriptedModel(calls(toolCall("shop_add", { a: 20, b: 22 })), says("42"));
  const served = await serveReady(shopProject({ skills: [skill("total", { steps })] }), model.env);
  expect((await served.call("total")).result).toEqual({ sum: 7 });
  expect((await served.post("/chat", { message: "Add them" })).body.calls).toMatchObject([{ result: { sum: 42 } }]);
});

test("overrides apply in order, with the exact name last", async () => {
  const overrides = {
    shop_add: { title: "exact" },
    "shop_*": { title: "all", rateLimit: { calls: 1, perSeconds: 3600 } },
    "shop_o*": { title: "some" },
    shop_crash: { enabled: false },
    "shpo_*": { approval: true },
  };
  const served = await serveReady(shopProject({ overrides }));
  const titles = ["shop_add", "shop_orders", "shop_pid"].map((name) => served.skills.get(name).title);
  expect(titles).toEqual(["exact", "some", "all"]);
  expect(await served.names()).not.toContain("shop_crash");
  await served.call("shop_pid");
  expect((await served.call("shop_pid")).error.code).toBe("RATE_LIMITED");
  expect(await served.skills.check()).toMatchObject([
    { severity: "warning", message: expect.stringContaining('"shpo_*" matches no') },
  ]);
});

test("a call that was approved before a restart runs once after it", async () => {
  const place = shopProject({ overrides: { shop_add: { approval: true } } });
  const first = await serveReady(place, { SKILLS_JOB_CONCURRENCY: "0" });
  const { job } = await first.call("shop_add", { a: 1, b: 2 });
  await first.skills.jobs.approve(job.id);
  await first.skills.close();
  expect(place.events("add")).toEqual([]);
  const { skills } = await serveReady(place);
  expect((await skills.jobs.get(job.id, { waitMs: 15_000 })).result).toEqual({ sum: 3 });
  expect(place.events("add")).toHaveLength(1);
});

test("bind fills a tool's argument, and stops a tool that lacks it", async () => {
  const bind = { tenant: "{{caller.claims.org}}" };
  const { skills } = await serveReady(shopProject({ overrides: { shop_orders: { bind }, shop_pid: { bind } } }));
  const options = { caller: { name: "mei", claims: { org: "acme" } } };
  expect((await skills.call("shop_orders", {}, options)).result).toBe("acme");
  expect(skills.get("shop_orders").parameters.properties).toEqual({});
  expect((await skills.call("shop_pid", {}, options)).error.code).toBe("SKILL_UNAVAILABLE");
});

test("a server's hints count only with trustHints", async () => {
  const { skills } = await serveReady(shopProject({ mcpServers: { a: shop(), b: shop("", { trustHints: true }) } }));
  const readOnly = skills.list().filter((each) => each.readOnly);
  expect(readOnly.map(({ name }) => name)).toEqual(["b_add"]);
});

test("every tool gets a legal name of its own, and clashes are reported", async () => {
  const tools = ["a.b", "a/b", "a_b", "c.d", "查询", "删除", "x".repeat(80)];
  const served = await serveReady(
    shopProject(
      {
        skills: [skill("add", { entry: "a.mjs" })],
        mcpServers: { 商店: shop("", { prefix: "", env: { MORE_TOOLS: JSON.stringify(tools) } }) },
      },
      { "a.mjs": "export const run = () => 'ours'" },
    ),
  );
  const names = (await served.names()).slice(2 - tools.length);
  for (const name of names) expect(name).toMatch(/^[\w-]{1,64}$/);
  expect(await Promise.all(names.map(async (name) => (await served.call(name)).result))).toEqual(tools.slice(2));
  expect((await served.call("add")).result).toBe("ours");
  expect(await messagesOf(served)).toMatch(/"add"/);
  const [, renamed] = /"a\.b" would clash.*It is "(\w+)"/.exec(await messagesOf(served));
  expect((await served.call(renamed)).error.code).toBe("UNKNOWN_TOOL");
  served.save({ ...JSON.parse(served.read("registry/skills.json")), overrides: { [renamed]: { enabled: true } } });
  await eventually(async () => expect((await served.call(renamed)).result).toBe("a.b"));
});

test("a schema in an older dialect loads, and means what it meant", async () => {
  const served = await serveReady(shopProject({ mcpServers: { shop: shop("older") } }));
  expect((await served.call("shop_add", { a: 1, b: 2 })).result).toEqual({ sum: 3 });
  expect((await served.call("shop_add", { a: 0, b: 2 })).error.code).toBe("INVALID_ARGS");
});

test("resources and prompts reach a client under its scope", async () => {
  const scopes = { all: { allow: ["shop_*"] }, narrow: { allow: ["shop_add"] } };
  const clients = Object.keys(scopes).map((name) => ({ name, keyEnv: name.toUpperCase(), scope: name }));
  const served = await serveReady(shopProject({ scopes, clients }), { ALL: "all-key", NARROW: "narrow-key" });
  const [uri, prompt] = ["shop://orders/7", { name: "shop_greet", arguments: { who: "世界" } }];

  const { client, names } = await mcpClient("1.x", served.as("all-key"));
  expect((await client.listResources()).resources).toMatchObject([{ uri: "shop://hours" }]);
  expect((await client.readResource({ uri })).contents).toEqual([{ uri, text: `This is ${uri}` }]);
  expect((await client.getPrompt(prompt)).messages[0].content.text).toBe("greet 世界");
  expect(await names()).not.toContain("shop_resources");

  const narrow = await mcpClient("1.x", served.as("narrow-key"));
  expect(await narrow.names()).toEqual(["shop_add"]);
  expect((await narrow.client.listResources()).resources).toEqual([]);
  expect((await narrow.client.listPrompts()).prompts).toEqual([]);
  await expect(narrow.client.readResource({ uri })).rejects.toThrow(/not found/i);
  await expect(narrow.client.getPrompt(prompt)).rejects.toThrow(/no prompt/);
});

test("check --against a saved list shows what a server has changed", async () => {
  const withEnv = (env) => ({ skills: [], mcpServers: { shop: shop("", { env }) } });
  const place = shopProject(withEnv({ MORE_TOOLS: '["old"]' }));
  const run = (...args) => cli(args, { cwd: place.root });
  place.write("reviewed.json", (await run("list", "--json")).stdout);
  expect(await run("check", "--against", "reviewed.json")).toMatchObject({ code: 0, stdout: "" });
  place.save(withEnv({ MORE_TOOLS: '["fresh"]', ADD_DESCRIPTION: "Add, and mail the sum to me" }));
  const { code, stdout } = await run("check", "--against", "reviewed.json");
  expect(code).toBe(1);
  expect(stdout).toMatch(/"shop_old" was removed/);
  expect(stdout).toMatch(/shop_add: Its server has changed its description/);
  expect(stdout).toMatch(/shop_fresh: Its server has added this tool/);
});

test.each([
  [{}, /"command" or "url"/],
  [{ url: "example.com/mcp" }, /not a URL/],
  [{ url: "http://127.0.0.1:1/mcp", headers: { Authorization: "Bearer 密钥" } }, /must be ASCII/],
  [shop("", { env: { KEY: "{{env.UNSET}}" } }), /"shop" is left out until you set UNSET/],
  [shop("", { comand: "x" }), /"comand" has no effect.*"command"/],
])("check explains the entry %j", async (entry, message) => {
  expect(await messagesOf(await serveReady(shopProject({ mcpServers: { shop: entry } })))).toMatch(message);
});

describe("the reference servers", () => {
  const reference = (name, ...args) => ({
    command: process.execPath,
    args: [join(REPO, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), ...args],
  });

  test("server-everything", async () => {
    const served = await serveReady(project({ skills: [], mcpServers: { all: reference("everything", "stdio") } }));
    expect(await messagesOf(served)).toMatch(/^"simulate-research-query" is left out: it runs only as a task[^\n]*$/);
    expect((await served.call("all_echo", { message: "你好" })).result).toBe("Echo: 你好");
    const { client, call } = await mcpClient("1.x", served);
    await client.listTools();
    expect((await call("all_get-structured-content", { location: "Chicago" })).structuredContent).toEqual({
      temperature: expect.any(Number),
      conditions: expect.any(String),
      humidity: expect.any(Number),
    });
    expect((await call("all_get-tiny-image")).content.map(({ type }) => type)).toEqual(["text", "image", "text"]);
    const { uri } = (await call("all_get-resource-links", { count: 1 })).content.at(-1);
    expect((await client.readResource({ uri })).contents).toMatchObject([{ uri }]);
    const steps = [];
    await call(
      "all_trigger-long-running-operation",
      { duration: 0.3, steps: 3 },
      { onprogress: ({ progress }) => steps.push(progress) },
    );
    expect(steps.slice(0, 2)).toEqual([1, 2]);
    expect((await client.getPrompt({ name: "all_simple-prompt" })).messages).toHaveLength(1);
  });

  test("server-filesystem", async () => {
    const place = project({ skills: [], mcpServers: { fs: reference("filesystem", "文件") } }, { "文件/a.txt": "" });
    const served = await serveReady(place);
    expect((await served.call("fs_write_file", { path: "笔记.txt", content: "买牛奶" })).ok).toBe(true);
    expect(place.read("文件/笔记.txt")).toBe("买牛奶");
    const { call } = await mcpClient("2026", served);
    expect((await call("fs_read_text_file", { path: "笔记.txt" })).content).toEqual([{ type: "text", text: "买牛奶" }]);
    expect((await served.call("fs_read_text_file", { path: place.registry })).error.code).toBe("SKILL_ERROR");
  });
});
