import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { serveReady, shopProject } from "../mounting/shop.ts";
import { withPacks } from "../skills/pack-project.ts";
import { mcpClient } from "../support/mcp.ts";
import { open, project, serve, skill } from "../support/project.ts";
import { as, outcomeOf } from "./support.ts";

test.each(["workspace", "."])(
  "tenants do not see each other's files, with the shared workspace at %s",
  async (folder) => {
    const place = withPacks(["files"], {}, { [`${folder}/shared.txt`]: "shared" });
    const { skills } = await open(place, { SKILLS_WORKSPACE: place.path(folder) });
    const [mei, bo, program] = [as({ org: "甲" }), as({ org: "乙" }, "bo"), { caller: { name: "program" } }];
    await skills.call("write_file", { path: "合同.txt", content: "secret" }, mei);
    const finds = async (who) => {
      const results = [
        await skills.call("read_file", { path: "合同.txt" }, who),
        await skills.call("search_in_files", { pattern: "secre." }, who),
        await skills.call("glob", { pattern: "**/合*" }, who),
      ];
      return results.map(({ result }) => /secret|合同/.test(JSON.stringify(result)));
    };
    expect(await finds(mei)).toEqual([true, true, true]);
    for (const other of [bo, program]) expect(await finds(other)).toEqual([false, false, false]);
    expect((await skills.call("list_directory", { path: ".." }, bo)).error.message).toContain("outside the workspace");
    expect((await skills.call("read_file", { path: "shared.txt" }, mei)).ok).toBe(false);
    for (const who of [program, { caller: { name: "ops", admin: true, claims: { org: "甲" } } }])
      expect((await skills.call("read_file", { path: "shared.txt" }, who)).ok).toBe(true);
  },
);

test("a tenant's workspace is the same inline, in a worker and in a shell", async () => {
  const records = ["inline", "worker"].map((isolation) => skill(isolation, { entry: "a.mjs", isolation }));
  const manifest = { skills: records, overrides: { bash: { approval: false } } };
  const { skills, path } = await open(
    withPacks(["shell"], manifest, { "a.mjs": "export const run = (_, { paths }) => paths.workspace" }),
  );
  const { result } = await skills.call("inline", {}, as({}));
  expect(result).toContain(path(".data/workspaces/"));
  expect(existsSync(result)).toBe(true);
  expect((await skills.call("worker", {}, as({}))).result).toBe(result);
  expect((await skills.call("bash", { command: "pwd" }, as({}))).result.stdout.trim()).toBe(result);
});

async function reachOf(user) {
  const { client } = await mcpClient("2026", user);
  const read = await client.readResource({ uri: "shop://orders/1" }).catch(() => undefined);
  return {
    resources: (await client.listResources()).resources.length,
    prompts: (await client.listPrompts()).prompts.length,
    overMcp: read !== undefined,
    overRest: outcomeOf(await user.call("shop_resources", { uri: "shop://orders/1" })),
  };
}

const OPEN = { resources: 1, prompts: 1, overMcp: true, overRest: "ok" };
const KEYS = { TENANT: "tenant-key", PROGRAM: "program-key", SKILLS_API_KEY: "admin-key" };

test("a server with a bound tool shows tenants no resources or prompts until an override enables them", async () => {
  const clients = [
    { name: "tenant", keyEnv: "TENANT", claims: { org: "甲" } },
    { name: "program", keyEnv: "PROGRAM" },
  ];
  const bound = { shop_orders: { bind: { tenant: "{{caller.claims.org}}" } } };
  const closed = await serveReady(shopProject({ clients, overrides: bound }), KEYS);
  for (const key of ["tenant-key", "program-key"])
    expect(await reachOf(closed.as(key))).toEqual({
      resources: 0,
      prompts: 0,
      overMcp: false,
      overRest: "FORBIDDEN",
    });
  expect(await reachOf(closed.as("admin-key"))).toEqual(OPEN);
  const opened = await serveReady(
    shopProject({ clients, overrides: { ...bound, shop_resources: { enabled: true } } }),
    KEYS,
  );
  expect(await reachOf(opened.as("tenant-key"))).toEqual({ ...OPEN, prompts: 0 });
});

test("a scope that hides a server's tool hides its resources and prompts, unless it names them", async () => {
  const deny = ["shop_orders"];
  const scopes = { denies: { deny }, names: { deny, allow: ["*", "shop_resources", "shop_prompts"] } };
  const clients = Object.keys(scopes).map((scope) => ({ name: scope, keyEnv: scope.toUpperCase(), scope }));
  const served = await serveReady(shopProject({ scopes, clients }), { DENIES: "denies-key", NAMES: "names-key" });
  expect(await reachOf(served.as("denies-key"))).toEqual({
    resources: 0,
    prompts: 0,
    overMcp: false,
    overRest: "UNKNOWN_TOOL",
  });
  expect(await reachOf(served.as("names-key"))).toEqual(OPEN);
});

test("with no key, a request that a proxy forwards from another machine is not the local admin's", async () => {
  const { get } = await serve(project([]));
  const cases = [
    [{ "x-forwarded-for": "127.0.0.1, 203.0.113.7" }, 403],
    [{ "x-real-ip": "203.0.113.7" }, 403],
    [{ forwarded: 'proto=https;for="[2001:db8::1]:4711"' }, 403],
    [{ "x-forwarded-for": "::1", forwarded: 'for="127.0.0.1:4711"' }, 200],
  ];
  for (const [headers, status] of cases)
    expect((await get("/status", headers)).status, JSON.stringify(headers)).toBe(status);
});
