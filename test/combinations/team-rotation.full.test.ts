// What one tenant has open when a secret is rotated.
import { describe, expect, test } from "vitest";
import { answer, bankProject, KEYS } from "../mounting/bank.ts";
import { bundledServer, serveReady } from "../mounting/shop.ts";
import { freePort } from "../support/free-port.ts";
import { eventually, isRunning, skill } from "../support/project.ts";
import { pythonWith } from "../support/python.ts";
import { ended, serveTeam, teamProject } from "./team.ts";

test.each([
  ["another tenant's key", "GLOBEX"],
  ["a connection's secret", "CRM_TOKEN"],
])("a tenant's terminal stays open when %s is rotated", async (_, name) => {
  const headers = { authorization: "{{env.CRM_TOKEN}}" };
  const manifest = {
    include: ["skill-dispatcher/registry/terminal.json"],
    overrides: { terminal_open: { approval: false } },
    connections: { crm: { http: { baseUrl: "http://127.0.0.1", headers } } },
  };
  const { acme, rotate } = await serveTeam(teamProject(manifest, { secrets: { CRM_TOKEN: "crm-token" } }));
  expect((await acme.call("terminal_open")).ok).toBe(true);
  await rotate({ [name]: "another-value" });
  expect((await acme.call("terminal_list")).result.terminals).toHaveLength(1);
});

describe("a tenant's question from a FastMCP tool", () => {
  const python = pythonWith("fastmcp==4.2.12", "mcp==2.4.1");
  const tool = (edition) => `import os
from fastmcp import Context, FastMCP
mcp = FastMCP("shop")

@mcp.tool
async def confirm(context: Context) -> str:
    return (await context.elicit(str(os.getpid()), response_type=str)).data + " ${edition}"

@mcp.tool
async def pid() -> int:
    return os.getpid()
`;

  async function asked() {
    const skills = [
      skill("confirm", { entry: "tool.py:confirm", asks: true, requires: { env: ["SHOP"] } }),
      skill("pid", { entry: "tool.py:pid" }),
    ];
    const place = teamProject({ skills }, { files: { "tool.py": tool("first") }, secrets: { SHOP: "shop-secret" } });
    const served = await serveTeam(place, { SKILLS_PYTHON: python });
    const { job } = await served.acme.call("confirm");
    const oldPid = Number(job.question.question);
    const currentPid = async () => (await served.globex.call("pid")).result;
    expect(await currentPid()).toBe(oldPid);
    const replaced = () => eventually(async () => expect(await currentPid()).not.toBe(oldPid), 60_000);
    return { ...served, job, oldPid, replaced };
  }

  test.each([
    ["its secret is rotated", ({ rotate }) => rotate({ SHOP: "another-secret" })],
    ["its module is edited", ({ write }) => write("tool.py", tool("second"))],
  ])(
    "is answered in the old interpreter after %s",
    async (_, change) => {
      const served = await asked();
      const { acme, job, oldPid, replaced } = served;
      await change(served);
      await replaced();
      await acme.post(`/jobs/${job.id}/answer`, { answer: "yes" });
      expect(await ended(acme, job)).toMatchObject({ state: "succeeded", result: "yes first" });
      await eventually(() => expect(isRunning(oldPid)).toBe(false));
    },
    120_000,
  );

  test("does not hold up shutdown in an interpreter that was replaced", async () => {
    const { skills, rotate, oldPid, replaced } = await asked();
    await rotate({ SHOP: "another-secret" });
    await replaced();
    await skills.close();
    await eventually(() => expect(isRunning(oldPid)).toBe(false));
  }, 120_000);
});

describe.each([
  ["2025 stdio", { env: { KEY: "{{env.BANK}}" } }],
  ["2025 http", { headers: { "x-key": "{{env.BANK}}" } }],
])("a question that is open when its server's secret is rotated, over %s,", (kind, fields) => {
  async function askedBeforeRotation() {
    const place = await bankProject(kind, {}, fields);
    place.write("secret", "bank-secret-old");
    const served = await serveReady(place, { ...KEYS, BANK_FILE: "secret" });
    const acme = served.as("acme-key");
    const { job } = await acme.call("pay", { to: "mill" });
    place.write("secret", "bank-secret-new");
    await served.skills.reload();
    return { ...served, acme, job };
  }

  test.each(["at once", "once the new server is in use"])("can be answered %s", async (when) => {
    const { acme, job, events } = await askedBeforeRotation();
    if (when !== "at once") expect((await acme.call("idle")).result).toBe("not asked");
    expect(await answer(acme, job, '{"amount":1}')).toMatchObject({ state: "succeeded", result: 'mill {"amount":1}' });
    expect(events().filter((event) => event.endsWith("pay"))).toEqual(["begin pay", "end pay"]);
  });

  test("does not hold up shutdown", async () => {
    const { skills, events } = await askedBeforeRotation();
    await skills.close();
    expect(events()).not.toContain("end pay");
  });
});

test("an open question does not keep a server that needs its port from being replaced", async () => {
  const lock = `import net from "node:net";
await new Promise((listening) => net.createServer().listen(${await freePort()}, "127.0.0.1", listening).unref());`;
  const args = ["--import", "./lock.mjs", bundledServer("bank-server.mjs"), "2025", "stdio"];
  const mcpServers = { bank: { command: process.execPath, args, env: { KEY: "{{env.BANK}}" }, revision: 2025 } };
  const place = teamProject({ mcpServers }, { files: { "lock.mjs": lock }, secrets: { BANK: "bank-secret-old" } });
  const { acme, globex, rotate } = await serveTeam(place);
  expect((await acme.call("bank_pay", { to: "mill" })).error.code).toBe("INPUT_REQUIRED");
  await rotate({ BANK: "bank-secret-new" });
  await eventually(async () => expect((await globex.call("bank_idle")).result).toBe("not asked"), 40_000);
});
