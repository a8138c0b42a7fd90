import { expect, test } from "vitest";
import { calls, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { eventually, object, project, serve, skill } from "../support/project.ts";
import { visit } from "./browser.ts";

async function shop(env = {}, manifest = []) {
  const served = await serve(project(manifest), env);
  const refunded = [];
  const parameters = object({ amount: { type: "number" }, note: {}, to: {} });
  const run = ({ amount }) => refunded.push(amount) && `refunded ${amount}`;
  const approval = manifest.clients ? { by: "{{approver.claims.org = caller.claims.org}}" } : true;
  served.skills.register(skill("refund", { approval, parameters, run }));
  const ask = async (args) =>
    (await served.skills.call("refund", args, { caller: { name: "mei", claims: { org: "甲" } } })).job;
  return { ...served, refunded, ask };
}

test("a call that arrives does not take the place of the one under the pointer", async () => {
  const served = await shop();
  await served.ask({ amount: 5 });
  const { page, button, see, audit } = await visit(served, "#/inbox");
  await button("Approve").click({ trial: true });
  await button("Approve").hover();
  await served.ask({ amount: 50_000 });
  await see("50000");
  await page.mouse.down();
  await page.mouse.up();
  await see("Approved by local");
  await page.mouse.down();
  await page.mouse.up();
  await audit("inbox");
  expect(served.refunded).toEqual([5]);
});

test("a call that another admin decides leaves no other under the pointer", async () => {
  const served = await shop();
  const first = await served.ask({ amount: 5 });
  await served.ask({ amount: 50_000 });
  const { page, button, see } = await visit(served, "#/inbox");
  await button("Approve").first().click({ trial: true });
  await button("Approve").first().hover();
  await served.post(`/jobs/${first.id}/deny`);
  await see("Denied by local");
  await page.mouse.down();
  await page.mouse.up();
  await page.waitForTimeout(800);
  expect(served.refunded).toEqual([]);
});

test("a double click in a chat approves one call", async () => {
  const both = calls(toolCall("refund", { amount: 5 }, "a"), toolCall("refund", { amount: 50_000 }, "b"));
  const served = await shop((await scriptedModel(both, says("Done"))).env);
  const { page, field, press, button, see } = await visit(served, "#/chat");
  await field("Message").fill("Refund both");
  await press("Send");
  await button("Approve").dblclick({ delay: 120 });
  await see("50000");
  await page.waitForTimeout(800);
  expect(served.refunded).toEqual([5]);
});

test("a program that may hold a private value is read in the chat before it is approved", async () => {
  const model = await scriptedModel(calls(toolCall("run_code", { code: "const pin = 4711; return 1" })), says("Done"));
  const manifest = {
    include: ["skill-dispatcher/registry/code.json"],
    overrides: { run_code: { approval: true } },
    skills: [skill("unlock", { entry: "open.mjs", parameters: object({ pin: { writeOnly: true } }) })],
  };
  const place = project(manifest, { "open.mjs": "export const run = () => 'open'" });
  const { page, field, press, button, see } = await visit(await serve(place, model.env), "#/chat");
  await field("Message").fill("Open it");
  await press("Send");
  await button("Approve").waitFor();
  // The thread's copy of the job, which lacks the program, is then the first to arrive.
  await page.route("**/jobs?*", () => {});
  await page.reload();
  await button("Approve").waitFor();
  await see("const pin = 4711");
});

test("an argument that follows a long one is shown, and approving waits until everything is shown", async () => {
  const served = await shop();
  await served.ask({ note: "x".repeat(300_000), amount: 777 });
  const { button, press, see } = await visit(served, "#/inbox");
  await see("777");
  expect(await button("Approve").isDisabled()).toBe(true);
  await press("Show all");
  await press("Approve");
  await eventually(() => expect(served.refunded).toEqual([777]));
});

test("a denial that came too late says so", async () => {
  const served = await shop();
  const { id } = await served.ask({ amount: 5 });
  const { page, press, see } = await visit(served, "#/inbox");
  await page.route("**/deny", (route) => served.skills.jobs.approve(id).then(() => route.continue()));
  await press("Deny");
  await see("That did not go through");
  await see("Approved by");
});

test("a new approval shows while jobs report progress, in each of seven tabs", async () => {
  const served = await shop();
  const run = (_, { progress, signal }) =>
    new Promise(() => {
      const timer = setInterval(() => progress(Date.now()), 50);
      signal.addEventListener("abort", () => clearInterval(timer));
    });
  served.skills.register(skill("export", { run }));
  await served.call("export", {}, { prefer: "respond-async" });
  const first = await visit(served, "#/inbox");
  const tabs = [];
  for (let count = 0; count < 6; count++) tabs.push(await first.openTab());
  for (const { see } of tabs) await see("Nothing waits");
  await served.ask({ amount: 41 });
  for (const { see } of [first, ...tabs]) await see("41");
  await first.page.close();
  await served.ask({ amount: 4242 });
  await tabs[5].see("4242");
  await tabs[5].press("Approve");
  await eventually(() => expect(served.refunded).toEqual([41]));
});

test("a list that fails to load does not say that nothing waits", async () => {
  const { page, see, press } = await visit(await shop(), "#/inbox");
  await page.addInitScript(() => addEventListener("click", () => Object.assign(window, { isMended: true }), true));
  await page.route("**/jobs?*", async (route) =>
    (await page.evaluate("window.isMended").catch(() => false)) ? route.continue() : route.fulfill({ status: 502 }),
  );
  await page.reload();
  await see("HTTP 502");
  expect(await page.getByText("Nothing waits").count()).toBe(0);
  await press("Try again");
  await see("Nothing waits");
});

test("every waiting call can be reached", async () => {
  const served = await shop();
  for (let amount = 1000; amount < 1120; amount++) await served.ask({ amount });
  const { press, see } = await visit(served, "#/inbox");
  await press("Show more of 120");
  await press("Show more of 120");
  await see("1119");
});

test("an approver who is no admin denies with a reason", async () => {
  const clients = [{ name: "lan", keyEnv: "LAN", claims: { org: "甲" } }];
  const served = await shop({ LAN: "lan-key" }, { skills: [], clients });
  const job = await served.ask({ amount: 5 });
  const { see, press, field } = await visit(served, "#/inbox");
  await field("Key").fill("lan-key");
  await press("Continue");
  await field("Reason").fill("已经退过款");
  await press("Deny");
  await see("Denied by lan: 已经退过款");
  expect((await served.skills.jobs.get(job.id)).decision).toMatchObject({ by: "lan", reason: "已经退过款" });
});

test("a chat's card follows a job that is approved elsewhere, with its progress", async () => {
  const served = await shop((await scriptedModel(calls(toolCall("export", {})), says("Done"))).env);
  let finish;
  const run = (_, { progress }) =>
    new Promise((done) => {
      finish = done;
      progress(3, 10, "3 of 10 files");
    });
  served.skills.register(skill("export", { approval: true, run }));
  const { threadId } = await served.skills.chat("Export");
  const { page, see, press, follow } = await visit(served, `#/chat/${threadId}`);
  await see("Needs approval");
  await follow("Inbox");
  await press("Approve");
  await follow("Chat");
  await follow("Export");
  await see("3 of 10 files");
  await page.reload();
  await see("3 of 10 files");
  finish("exported");
  await see("exported");
  await press("Continue");
  await see("Done");
});

test("chats that wait for approval hold no connection, and each resumes after its decision", async () => {
  let amount = 0;
  const model = await scriptedModel(({ body }) =>
    body.messages.at(-1).role === "tool" ? says("Done") : calls(toolCall("refund", { amount: ++amount })),
  );
  const served = await shop(model.env);
  const { field, press, see, follow } = await visit(served, "#/chat");
  for (let count = 0; count < 7; count++) {
    await follow("New conversation");
    await see("What should be done?");
    await field("Message").fill(`Request ${count}`);
    await press("Send");
    await see("Needs approval");
  }
  await follow("Inbox");
  await press("Approve");
  await eventually(() => expect(served.refunded).toEqual([1]));
  await eventually(() => expect(model.requests).toHaveLength(8));
  await follow("Chat");
  await follow("Request 0");
  await see("Done");
});

test("reloading a chat does not cancel the job that someone else has approved", async () => {
  const served = await shop((await scriptedModel(calls(toolCall("export", {})), says("Done"))).env);
  let finish;
  const run = () =>
    new Promise((done) => {
      finish = done;
    });
  served.skills.register(skill("export", { approval: true, run }));
  const { page, field, press, see } = await visit(served, "#/chat");
  await field("Message").fill("Export");
  await press("Send");
  await see("Needs approval");
  await served.skills.jobs.approve((await served.skills.jobs.list())[0].id);
  await see("Running");
  await page.reload();
  await see("Running");
  finish("exported");
  await see("exported");
  await see("Done");
});

test("an answer does not go to a question that came after the one that was read", async () => {
  const served = await shop();
  const run = async (_, { ask }) => [await ask("Back up first?", ["yes"]), await ask("Wipe all?", ["yes"])];
  served.skills.register(skill("wipe", { run }));
  const { id } = (await served.call("wipe")).job;
  const { page, press, see } = await visit(served, "#/inbox");
  await page.route("**/answer", async (route) => {
    await served.skills.jobs.answer(id, "no");
    await eventually(async () => expect((await served.skills.jobs.get(id)).question?.question).toBe("Wipe all?"));
    await route.continue();
  });
  await press("yes");
  await see("It had already been answered");
  expect((await served.skills.jobs.get(id)).state).toBe("awaiting_input");
});

test("invisible characters are shown, and a typed reason is kept after viewing the call", async () => {
  const served = await shop();
  await served.ask({ to: "a\u3164b\u200dc ❤️" });
  const { page, see, field, follow } = await visit(served, "#/inbox");
  await see("a\\u{3164}b\\u{200d}c ❤️");
  await field("Reason").fill("重复了");
  await follow("refund");
  await see("Try it again");
  await page.goBack();
  await see("Waiting for a person");
  expect(await field("Reason").inputValue()).toBe("重复了");
});
