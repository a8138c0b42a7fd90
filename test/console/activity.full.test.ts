import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { relaying, support } from "../agent/support-desk.ts";
import { scriptedModel } from "../support/endpoints.ts";
import { ANY_ARGS, eventually, object, project, serve, serveStarter, skill } from "../support/project.ts";
import { visit } from "./browser.ts";

test("each call counts once, an approval is no failure, and a failure shows its cause", async () => {
  const served = await serveStarter();
  served.skills.register(skill("refund", { approval: true, run: () => "refunded" }));
  await served.skills.jobs.approve((await served.call("refund")).job.id);
  await served.call("calculator", { expression: "6*7" }, { prefer: "respond-async" });
  await served.call("calculator", { expression: "1/0" });
  await served.call("calculator", {});
  const { page, see, field, texts, audit } = await visit(served, "#/activity");
  await eventually(async () =>
    expect((await texts("tbody .badge")).sort()).toEqual(["Failed", "Succeeded", "Succeeded", "Wrong arguments"]),
  );
  await see("50%");
  await see(/expression.*required|required.*expression/);
  await audit("activity");
  await field("Skill or caller").pressSequentially("ALCU", { delay: 900 });
  await field("Outcome").selectOption("Failed");
  await page.reload();
  await eventually(async () => expect(await texts("tbody .badge")).toEqual(["Wrong arguments", "Failed"]));
  expect(await field("Skill or caller").inputValue()).toBe("ALCU");
});

test("a job's page has its id, arguments, result and children, and can retry it", async () => {
  const served = await serveStarter();
  const run = (_, ctx) => ctx.call("calculator", { expression: "6*7" });
  served.skills.register(
    skill("total", { uses: ["calculator"], parameters: object({ city: { type: "string" } }), run }),
  );
  const { job } = await served.call("total", { city: "杭州" }, { prefer: "respond-async" });
  await served.skills.jobs.get(job.id, { waitMs: 5000 });
  const { page, see, follow, press, field, audit } = await visit(served, "#/activity/jobs");
  await see("Succeeded");
  await audit("jobs");
  await follow("total");
  for (const text of [job.id, "杭州", '"result": 42', "It called"]) await see(text);
  await audit("call");
  await follow("calculator");
  await page.getByLabel("Called by").getByRole("link", { name: "total" }).click();
  await see(job.id);
  await press("Try it again");
  expect(await field("city").inputValue()).toBe("杭州");
});

test("a running job shows its progress, and is cancelled", async () => {
  const served = await serve(project([]));
  served.skills.register(
    skill("export", { run: (_, { progress }) => new Promise(() => progress(3, 10, "3 of 10 files")) }),
  );
  const { see, follow, press } = await visit(served, "#/activity/jobs");
  await see("No jobs");
  await served.call("export", {}, { prefer: "respond-async" });
  await see("3 of 10 files");
  await follow("export");
  await press("Cancel");
  await see("cancelled while it ran");
});

test("a waiting agent's job links to the call that it waits for", async () => {
  const served = await serve(project([support()]), (await scriptedModel(relaying("orders_refund"))).env);
  served.skills.register(skill("orders_refund", { approval: true, run: () => "refunded" }));
  const { job } = await served.call("support", { message: "退款" }, { prefer: "respond-async" });
  await eventually(async () => expect((await served.skills.jobs.get(job.id)).state).toBe("waiting"));
  const { see, follow, press } = await visit(served, `#/calls/${job.id}`);
  await follow("Open the call that it waits for");
  await press("Approve");
  await see("refunded");
  expect((await served.skills.jobs.get(job.id, { waitMs: 9000 })).result).toBe("It gave refunded");
});

test("older calls and jobs are reached by paging and by time, and have a time of day", async () => {
  const time = new Date(2020, 4, 6, 7, 8, 9).toISOString();
  const line = { time, id: crypto.randomUUID(), skill: "ancient", caller: "mei", outcome: "ok", durationMs: 1 };
  const first = await serve(project([]));
  await first.call("none");
  await first.skills.close();
  first.write(`.data/logs/${readdirSync(first.path(".data/logs"))[0]}`, `${JSON.stringify(line)}\n`);
  const served = await serve(first);
  served.skills.register(skill("echo", { parameters: ANY_ARGS, run: () => 1 }));
  for (let n = 0; n < 60; n++) await served.call("echo", { n }, { prefer: "respond-async" });
  const { page, see, press, follow } = await visit(served, "#/activity");
  await press("Show older");
  await see("May 6, 2020, 07:08:09");
  await page.getByLabel("To", { exact: true }).fill("2021-01-01T00:00");
  await eventually(async () => expect(await page.locator("tbody tr").count()).toBe(1));
  await follow("Jobs");
  await press("Show older");
  await see('{"n":0}');
});

test("a call that was cancelled while it waited is listed, and Back clears a time filter's box", async () => {
  const served = await serve(project([]));
  served.skills.register(skill("refund", { approval: true, run: () => "refunded" }));
  await served.skills.jobs.cancel((await served.call("refund")).job.id);
  const { page, see, field, texts } = await visit(served, "#/activity");
  await eventually(async () => expect(await texts("tbody .badge")).toEqual(["Cancelled"]));
  await field("From").fill("2100-01-01T00:00");
  await see("No calls");
  await page.goBack();
  await eventually(async () => expect(await field("From").inputValue()).toBe(""));
});

test("retrying a call leaves out a list that the log truncated", async () => {
  const served = await serve(project([]));
  served.skills.register(skill("tag", { parameters: object({ name: {}, ids: {} }), run: () => "tagged" }));
  const { callId } = await served.call("tag", { name: "a", ids: Array.from({ length: 1000 }, (_, id) => id) });
  const { press, see } = await visit(served, `#/calls/${callId}`);
  await press("Try it again");
  await see("were not kept");
  await see(`-d '{"name":"a"}'`);
});

test("a call's page fills in when the call ends, with the whole of a long cause", async () => {
  const served = await serve(project([]));
  const running = {};
  const run = (_, { callId }) => new Promise((_, fail) => Object.assign(running, { callId, fail }));
  served.skills.register(skill("import", { run }));
  const calling = served.call("import");
  await eventually(() => expect(running.callId).toBeDefined());
  const { see } = await visit(served, `#/calls/${running.callId}`);
  await see("No such call");
  running.fail(new Error(`${"Row is malformed. ".repeat(50)}Correct column 7.`));
  await calling;
  await see("Correct column 7.");
});

test("rows stay under the pointer, Back returns to the same place, and jobs are found by name", async () => {
  const served = await serve(project([]));
  for (const name of ["echo", "latest"]) served.skills.register(skill(name, { parameters: ANY_ARGS, run: () => 1 }));
  const start = (name, args) => served.call(name, args, { prefer: "respond-async" });
  for (let n = 0; n < 60; n++) await start("echo", { n });
  const { page, see, press, field, texts } = await visit(served, "#/activity/jobs");
  await page.locator("tbody tr").first().hover();
  await see("The list is paused");
  await Promise.all([
    page.waitForResponse("**/jobs?state=awaiting_input*"),
    start("latest").then(() => served.skills.reload()),
  ]);
  expect((await texts("tbody a"))[0]).toBe("echo");
  await page.mouse.move(0, 0);
  await see("latest");
  await press("Show older");
  const link = page.getByRole("row").filter({ hasText: '{"n":3}' }).getByRole("link");
  await link.hover();
  const place = await link.boundingBox();
  await link.click();
  await see("Try it again");
  await start("latest");
  await page.goBack();
  expect(await link.boundingBox()).toEqual(place);
  await field("Skill or caller").fill("LATE");
  await eventually(async () => expect(await texts("tbody a")).toEqual(["latest", "latest"]));
});

test("Usage says which skills fail, are repaired or are not used, and a repaired call is marked", async () => {
  const served = await serveStarter();
  await served.skills.call(
    "currency_convert",
    { amount: "5", from_currency: "CNY", to_currency: "USD" },
    { repair: true },
  );
  await served.call("calculator", {});
  const { page, see, follow, audit } = await visit(served, "#/activity");
  await follow("Usage");
  await page.getByRole("listitem", { name: "calculator" }).getByText("/expression is required").waitFor();
  await see("/amount converted from string to number");
  await page.getByLabel("Not used").getByText("text_stats").waitFor();
  await audit("usage");
  await follow("currency_convert");
  await page.getByRole("row").getByText("Repaired").waitFor();
});
