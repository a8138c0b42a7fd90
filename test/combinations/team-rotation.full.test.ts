// What one tenant has open when a secret is rotated.
import { expect, test } from "vitest";
import { bundledServer } from "../mounting/shop.ts";
import { eventually, isRunning, skill } from "../support/project.ts";
import { pythonWith } from "../support/python.ts";
import { ended, serveTeam, teamProject } from "./team.ts";

const python = pythonWith("fastmcp==4.2.12", "mcp==2.4.1");

test("a tenant's terminal stays open when another tenant's key is rotated", async () => {
  const place = teamProject({
    include: ["skill-dispatcher/registry/terminal.json"],
    overrides: { terminal_open: { approval: false } },
  });
  const { acme, rotate } = await serveTeam(place);
  expect((await acme.call("terminal_open")).ok).toBe(true);
  await rotate({ GLOBEX: "another-key" });
  expect((await acme.call("terminal_list")).result.terminals).toHaveLength(1);
});

const TOOL = `import os
from fastmcp import Context, FastMCP
mcp = FastMCP("shop")

@mcp.tool
async def confirm(context: Context) -> str:
    return (await context.elicit(str(os.getpid()), response_type=str)).data
`;

test("a tenant's question from a FastMCP tool can be answered after another tenant's key is rotated", async () => {
  const skills = [skill("confirm", { entry: "tool.py:confirm", asks: true })];
  const place = teamProject({ skills }, { files: { "tool.py": TOOL } });
  const { acme, rotate } = await serveTeam(place, { SKILLS_PYTHON: python });
  const { job } = await acme.call("confirm");
  await rotate({ GLOBEX: "another-key" });
  // An interpreter that is replaced ends only once the next has loaded.
  await eventually(() => expect(isRunning(job.question.question)).toBe(false)).catch(() => {});
  await acme.post(`/jobs/${job.id}/answer`, { answer: "yes" });
  expect(await ended(acme, job)).toMatchObject({ state: "succeeded", result: "yes" });
}, 120_000);

test("a 2025 server's question can be answered after that server's secret is rotated", async () => {
  const args = [bundledServer("bank-server.mjs"), "2025", "stdio"];
  const mcpServers = { bank: { command: process.execPath, args, env: { KEY: "{{env.BANK}}" } } };
  const { acme, globex, rotate } = await serveTeam(
    teamProject({ mcpServers }, { secrets: { BANK: "bank-secret-old" } }),
  );
  const { job } = await acme.call("bank_pay", { to: "mill" });
  await rotate({ BANK: "bank-secret-new" });
  expect((await globex.call("bank_idle")).result).toBe("not asked");
  await acme.post(`/jobs/${job.id}/answer`, { answer: '{"amount":1}' });
  expect(await ended(acme, job)).toMatchObject({ state: "succeeded", result: 'mill {"amount":1}' });
});
