import { expect, test } from "vitest";
import { serve } from "../support/project.ts";
import { workflows } from "../workflows/support.ts";
import { visit } from "./browser.ts";

test("triggers are listed with their next times, and an admin runs one now", async () => {
  const triggers = [
    { name: "nightly", cron: "0 2 * * *", timezone: "Asia/Shanghai", skill: "write", args: { tag: "report" } },
    {
      name: "orders",
      webhook: { secretEnv: "HOOK", header: "x-sign" },
      skill: "write",
      args: { tag: "o-{{body.id}}" },
    },
    { name: "old", cron: "0 3 * * *", skill: "write", enabled: false },
  ];
  const place = workflows([], { triggers });
  const served = await serve(place, { HOOK: "a-long-enough-secret-for-a-hook" });
  const { page, follow, see, audit } = await visit(served, "", { timezoneId: "Asia/Shanghai" });
  await follow("Triggers");
  const card = (name) => page.getByRole("listitem", { name });
  const runNow = (name) => card(name).getByRole("button", { name: "Run now" });
  await card("nightly").getByText("02:00:00").waitFor();
  expect(await runNow("old").count()).toBe(0);
  await runNow("orders").click();
  await card("orders").getByText("Did not fire").waitFor();
  await card("orders").getByRole("textbox").fill('{"id":7}');
  await runNow("orders").click();
  await card("orders").getByText("Succeeded").waitFor();
  await runNow("nightly").click();
  await card("nightly").getByText("Succeeded by local").waitFor();
  await audit("triggers");
  expect(place.effects()).toBe("o-7 report");
  await follow("Open the job that it started");
  await see("trigger:nightly");
});
