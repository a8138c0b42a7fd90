import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { eventually, open, serve } from "../support/project.ts";
import { withPacks } from "./pack-project.ts";

const running = (...command) => [{ command, languages: { ".ts": "typescript" } }];
const withServers = (servers) =>
  withPacks(["lsp"], { overrides: { lsp: { config: { servers } } } }, { "workspace/main.ts": "export {};" });

test.each([
  [undefined, "No language server is set"],
  [running("no-such-program"), "cannot be started (ENOENT)"],
  [running(process.execPath, "-e", ""), "has ended"],
])("with servers %j the answer is LSP_UNAVAILABLE", async (servers, cause) => {
  const { skills, logs } = await open(withServers(servers));
  const { error } = await skills.call("lsp", { operation: "diagnostics", path: "main.ts" });
  expect(error.message).toMatch(/^LSP_UNAVAILABLE: /);
  expect(error.message).toContain(cause);
  expect(logs).toEqual([]);
});

/** A hover gives its process id, and one on the second line is answered only once the file "go" exists. */
const SERVER = `
  import { existsSync, writeFileSync } from "node:fs";
  import { setTimeout } from "node:timers/promises";
  import rpc from ${JSON.stringify(pathToFileURL(createRequire(import.meta.url).resolve("vscode-jsonrpc/node")))};
  const connection = rpc.createMessageConnection(process.stdin, process.stdout);
  connection.onRequest("initialize", () => ({ capabilities: {} }));
  connection.onRequest("textDocument/hover", async ({ position }) => {
    if (position.line === 1) writeFileSync("busy-" + process.pid, "");
    while (position.line === 1 && !existsSync("go")) await setTimeout(20);
    return { contents: String(process.pid) };
  });
  connection.onRequest("textDocument/references", ({ textDocument: { uri }, position }) =>
    Array(5003).fill({ uri, range: { start: position } }));
  connection.listen();`;

async function withTenants(count) {
  const names = Array.from({ length: count }, (_, index) => `tenant${index}`);
  const clients = names.map((name) => ({ name, keyEnv: name.toUpperCase(), claims: { org: name } }));
  const overrides = { lsp: { config: { servers: running(process.execPath, "server.mjs") } } };
  const place = withPacks(["lsp", "files"], { clients, overrides }, { "server.mjs": SERVER });
  const { as } = await serve(place, Object.fromEntries(clients.map(({ name, keyEnv }) => [keyEnv, `${name}-key`])));
  const tenants = names.map((name) => as(`${name}-key`));
  for (const tenant of tenants) await tenant.call("write_file", { path: "a.ts", content: "a\nb" });
  return { ...place, tenants };
}

const ask = (tenant, operation, line = 1) => tenant.call("lsp", { operation, path: "a.ts", line, column: 1 });

test("a ninth language server replaces the one that has been idle longest, and never a busy one", async () => {
  const { tenants, root, write } = await withTenants(9);
  const ninth = tenants.pop();
  const pidOf = async (tenant) => Number((await ask(tenant, "hover")).result.text);
  const busy = tenants.map((tenant) => ask(tenant, "hover", 2));
  await eventually(() => expect(readdirSync(root).filter((name) => name.startsWith("busy-"))).toHaveLength(8), 60_000);
  expect((await ask(ninth, "hover")).error?.message).toMatch(/^LSP_UNAVAILABLE: All 8 language servers are busy/);
  write("go", "");
  await Promise.all(busy);

  const pids = [];
  for (const tenant of tenants) pids.push(await pidOf(tenant));
  await pidOf(tenants[0]);
  await pidOf(ninth);
  await eventually(() => expect(() => process.kill(pids[1], 0)).toThrow());
  expect(await pidOf(tenants[0])).toBe(pids[0]);
  expect(await pidOf(tenants[1])).not.toBe(pids[1]);
}, 90_000);

test("locations past the limit are counted", async () => {
  const { tenants } = await withTenants(1);
  expect((await ask(tenants[0], "references")).result.more).toMatch(/^3 more /);
});
