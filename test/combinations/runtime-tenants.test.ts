import { expect, test } from "vitest";
import { skill } from "../support/project.ts";
import { BY_OWN_BOSS, connect, ended, HOLD, jobIn, plan, tenants } from "./runtime-support.ts";

test("a routed request that one user repeats for another tenant starts that tenant's own workflow", async () => {
  const { mei, meiAway, boss, holds } = await tenants({
    skills: [skill("order", { steps: [HOLD, { id: "ok", approval: BY_OWN_BOSS }] })],
  });
  const route = async (user) => (await user.post("/route", { message: plan(["order"]) })).body.calls[0].job;
  const [first, repeat] = [await route(mei), await route(mei)];
  await route(meiAway);
  expect(repeat.id).toBe(first.id);
  expect(holds()).toEqual(["acme", "globex"]);
  await boss.post(`/jobs/${first.id}/deny`);
  await jobIn(mei, first, "denied");
  expect(holds()).toEqual(["globex"]);
});

test("a program's step whose API hangs up is of unknown outcome, so nothing is undone", async () => {
  const { mei, api, holds } = await tenants({
    skills: [
      skill("hang_up", { http: { connection: "erp", method: "POST", url: "/hang-up" } }),
      skill("order", { steps: [HOLD, { id: "sent", skill: "run_code", args: { code: "await skills.hang_up({})" } }] }),
    ],
  });
  await connect(mei, "mei");
  const { job } = await mei.call("order");
  expect(await ended(mei, job)).toMatchObject({ state: "interrupted", waitsAt: { step: "sent" } });
  expect([api.requests.length, holds()]).toEqual([1, ["acme"]]);
});
