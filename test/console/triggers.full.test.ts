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
    { name: "unset", description: "来自支付平台", webhook: { secretEnv: "NO_SECRET" }, skill: "write" },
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
  expect(await card("orders").locator(".notice").count()).toBe(1);
  await card("orders").getByRole("textbox").fill('{"id":7}');
  await runNow("orders").click();
  await card("orders").getByText("Succeeded").waitFor();
  // A browser sends a request again if its connection breaks.
  await page.route("**/fire/*", (route) => route.fetch().then(() => route.continue()));
  await runNow("nightly").click();
  await card("nightly").getByText("Succeeded by local").waitFor();
  for (const text of ["来自支付平台", "NO_SECRET is not set"]) await card("unset").getByText(text).waitFor();
  await audit("triggers");
  await card("nightly").getByText("Open the job that it started").click();
  await see("trigger:nightly");
  expect(place.effects()).toBe("o-7 report");
});
