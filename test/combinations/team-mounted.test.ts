import { expect, test } from "vitest";
import { bundledServer } from "../mounting/shop.ts";
import { object, skill } from "../support/project.ts";
import { ended, serveTeam, TEXT, teamProject } from "./team.ts";

test("a mounted server's questions, one of them in a pack's step, outlast a rotation of its secret", async () => {
  const pay = skill("pay", {
    parameters: object({ to: TEXT }, ["to"]),
    steps: [{ id: "paid", skill: "bank_pay", args: { to: "{{args.to}}" } }],
  });
  const base = {
    mcpServers: {
      bank: { command: process.execPath, args: [bundledServer("bank-server.mjs"), "2026", "stdio"], revision: 2026 },
    },
    overrides: { bank_pay: { asks: true } },
    include: [{ from: "pack.json", prefix: "eu_" }],
  };
  const place = teamProject(base, {
    over: { mcpServers: { bank: { env: { KEY: "{{env.BANK}}" } } } },
    files: { "pack.json": { skills: [pay] } },
    secrets: { BANK: "bank-secret-old" },
  });
  const { acme, globex, rotate } = await serveTeam(place);
  const ours = (await acme.call("eu_pay", { to: "mill" })).job;
  const theirs = (await globex.call("bank_pay", { to: "farm" })).job;
  await rotate({ BANK: "bank-secret-new" });

  expect((await globex.post(`/jobs/${ours.id}/answer`, { answer: '{"amount":9}' })).status).toBe(404);
  await acme.post(`/jobs/${ours.id}/answer`, { answer: '{"amount":1}' });
  await globex.post(`/jobs/${theirs.id}/answer`, { answer: '{"amount":2}' });
  expect((await ended(acme, ours)).result).toBe('mill {"amount":1}');
  expect((await ended(globex, theirs)).result).toBe('farm {"amount":2}');
});
