import { expect, test } from "vitest";
import { newSqlite } from "../encryption/sqlite-database.ts";
import { bundledServer } from "../mounting/shop.ts";
import { skill } from "../support/project.ts";
import { deliver } from "../triggers/support.ts";
import {
  answer,
  BY_OWN_BOSS,
  connect,
  ended,
  HOLD,
  jobIn,
  onlyJob,
  PIN,
  plan,
  startJob,
  tenants,
  WITH_PIN,
} from "./runtime-support.ts";

test("an agent's job waits for an account and an approver, and after a restart runs its own tenant's saved skill", async () => {
  const before = await tenants({
    skills: [skill("order", { steps: [HOLD, { id: "ok", approval: BY_OWN_BOSS }], result: "held" })],
  });
  const save = (user, code) => user.call("save_skill", { name: "mine", description: "Mine", code });
  await save(before.mei, "return 'saved for acme'");
  await save(before.meiAway, "return 'saved for globex'");
  const job = await startJob(before.mei, "clerk", { message: plan(["post"], ["order"], ["mine"]) });
  await onlyJob(before.mei, "awaiting_authorization");
  await connect(before.kai, "kai");
  await connect(before.boss, "lan");

  const { mei, boss, otherBoss, holds } = await before.restart();
  await connect(mei, "mei");
  const order = await onlyJob(boss, "awaiting_approval");
  expect((await otherBoss.post(`/jobs/${order.id}/approve`)).status).toBe(404);
  await boss.post(`/jobs/${order.id}/approve`);
  expect((await ended(mei, job)).result).toBe("mei | held | saved for acme");
  expect(holds()).toEqual(["acme"]);
  expect((await otherBoss.get("/jobs/decisions")).body.decisions).toEqual([]);
});

test("a webhook's workflow keeps its secret and its export to one tenant, through a mounted question and a restart", async () => {
  const trigger = (org) => ({
    name: org,
    webhook: { secretEnv: "HOOK_SECRET" },
    claims: { org },
    skill: "settle",
    args: { pin: "{{body.pin}}" },
  });
  const steps = [
    HOLD,
    { id: "sheet", skill: "export" },
    { id: "ok", approval: { ...BY_OWN_BOSS, show: "{{steps.sheet}}" } },
    { id: "paid", skill: "bank_pay", args: { to: "{{args.pin}}" } },
  ];
  const before = await tenants({
    skills: [skill("settle", { parameters: WITH_PIN, steps })],
    triggers: ["acme", "globex"].map(trigger),
    mcpServers: { bank: { command: process.execPath, args: [bundledServer("bank-server.mjs"), "2026", "stdio"] } },
    overrides: { bank_pay: { asks: true } },
  });
  const { boss, otherBoss } = before;
  for (const org of ["acme", "globex"]) await deliver(before, org, { pin: PIN });
  const [ours, theirs] = [await onlyJob(boss, "awaiting_approval"), await onlyJob(otherBoss, "awaiting_approval")];
  const sheet = `/files/${ours.waitsAt.show.fileId}`;
  expect((await boss.get(sheet)).text).toBe("org\r\nacme\r\n");
  expect((await otherBoss.get(sheet)).status).toBe(404);
  await otherBoss.post(`/jobs/${theirs.id}/deny`);
  await boss.post(`/jobs/${ours.id}/approve`);
  await jobIn(before.admin, theirs, "denied");
  await jobIn(before.admin, ours, "awaiting_input");
  expect(newSqlite(before).bytes().includes(PIN)).toBe(false);

  const after = await before.restart();
  expect((await answer(after.otherBoss, ours, '{"amount":9}')).status).toBe(404);
  await answer(after.admin, ours, '{"amount":5}');
  expect((await ended(after.admin, ours)).result).toBe(`${PIN} {"amount":5}`);
  expect(after.read("events")).toBe("begin pay\nend pay\n");
  expect(after.holds()).toEqual(["acme"]);
  expect(JSON.stringify(after.callLog())).not.toContain(PIN);
});
