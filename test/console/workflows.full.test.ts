import { expect, test } from "vitest";
import { calls, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { eventually, serve } from "../support/project.ts";
import { acting, flow, signal, undoing, workflows, write } from "../workflows/support.ts";
import { visit } from "./browser.ts";

const paying = (id, args) => ({ id, skill: "pay", args: { tag: id, ...args }, ...undoing(`-${id}`) });
const ORDER = [
  paying("paid", { amount: 4321 }),
  { id: "checked", approval: { show: "<b>发货?</b>" } },
  signal("picked", { seconds: 3600 }),
];

async function start(steps, env = {}) {
  const place = workflows([flow(steps), acting("pay", { approval: true }), acting("slow", { timeoutMs: 500 })]);
  const served = await serve(place, env);
  return { ...served, effects: place.effects, begin: async () => (await served.skills.call("flow")).job.id };
}

test("the inbox asks at each step, and a decision names the step that was shown", async () => {
  const served = await start(ORDER);
  await served.begin();
  const { page, see, press, audit } = await visit(served, "#/inbox");
  const steps = [];
  page.on("request", (request) => request.url().endsWith("/approve") && steps.push(request.postDataJSON().step));
  await see("Step paid is to call pay:");
  await see("4321");
  await audit("workflow-inbox");
  await press("Approve");
  await see("<b>发货?</b>");
  await page.waitForTimeout(700);
  await page.mouse.move(0, 0);
  await press("Approve");
  await see('Step picked waits for the signal "picked".');
  expect(steps).toEqual(["paid", "checked"]);
});

test("each step's large arguments have to be shown before it can be approved", async () => {
  const note = "x".repeat(300_000);
  const served = await start([paying("a", { note, amount: 111 }), paying("b", { note, amount: 222 })]);
  await served.begin();
  const { see, press, button } = await visit(served, "#/inbox");
  await see("111");
  expect(await button("Approve").isDisabled()).toBe(true);
  await press("Show all");
  await press("Approve");
  await see("Step b is to call pay:");
  expect(await button("Approve").isDisabled()).toBe(true);
  expect(served.effects()).toBe("a");
});

test("a chat's card follows the steps, through to a denial's undo", async () => {
  const served = await start(ORDER, (await scriptedModel(calls(toolCall("flow", {})), says("It is off"))).env);
  const { page, field, see, press, texts } = await visit(served, "#/chat");
  await field("Message").fill("Go");
  await press("Send");
  await see("4321");
  await press("Approve");
  await see("<b>发货?</b>");
  await page.waitForTimeout(700);
  await page.mouse.move(0, 0);
  await press("Deny");
  await see("It is off");
  const listed = async () => (await texts(".step > .row > .step-text")).map((text) => text.trim());
  await eventually(async () => expect(await listed()).toEqual(["paid Undone pay", "checked Denied", "picked Not run"]));
});

test("an admin resumes or cancels an interrupted workflow", async () => {
  const served = await start([
    write("a", {}, undoing("-a")),
    { id: "slow", skill: "slow", args: { tag: "slow", until: "open" } },
  ]);
  const [first, second] = [await served.begin(), await served.begin()];
  const { see, field, press, audit, openTab } = await visit(served, `#/calls/${first}`);
  await see("Find out whether step slow took effect.");
  await audit("workflow-interrupted");
  await field("Its result, as JSON").fill('{"id":7}');
  await press("Go on with this result");
  await eventually(async () => expect((await served.skills.jobs.get(first)).result).toEqual({ id: 7 }));
  const other = await openTab(`#/calls/${second}`);
  await other.press("Cancel and undo");
  await other.see("Undone: a.");
  expect(served.effects()).toBe("a slow a slow -a");
});

test("a workflow's page follows its steps as they run, with what each got and gave", async () => {
  const served = await start([
    write("held", { sku: "茶叶" }, undoing("-held")),
    write("packed", { until: "packed" }),
    write("weighed", { until: "weighed" }),
    signal("picked", { seconds: 3600 }),
  ]);
  const { job } = await served.skills.call("flow", {}, { async: true });
  const { page, see, press, texts, audit } = await visit(served, `#/calls/${job.id}`);
  const shows = (...states) => eventually(async () => expect(await texts(".step .badge")).toEqual(states));
  await shows("Succeeded", "Running", "Not started", "Not started");
  served.write("packed", "");
  await shows("Succeeded", "Succeeded", "Running", "Not started");
  for (const part of ["What it got", "What it gave"]) await page.getByText(part).first().click();
  await see('"茶叶"');
  await see('"sku": "茶叶"');
  served.write("weighed", "");
  await page.locator("[aria-current=step]").getByText('waits for the signal "picked"').waitFor();
  await audit("workflow-steps");
  await press("Cancel");
  await shows("Undone", "Succeeded", "Succeeded", "Cancelled");
});
