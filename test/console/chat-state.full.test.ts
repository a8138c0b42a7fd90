import { expect, test } from "vitest";
import { calls, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { eventually, skill } from "../support/project.ts";
import { chatWith, openAnswer, withPacks } from "./chat.ts";

const plan = (text, id) => calls(toolCall("exit_plan_mode", { plan: text }, id));
const write = calls(toolCall("write_file", { path: "a", content: "x" }));
const latestJob = async ({ skills }) => (await skills.jobs.list())[0];

test("a plan that is accepted elsewhere unticks the box, with no planning pack", async () => {
  const { served, field, say, see } = await chatWith(await scriptedModel(plan("写入 a"), says("Done")));
  await field("Plan first").check();
  await say("Go");
  await see("Accept the plan");
  await served.skills.jobs.answer((await latestJob(served)).id, "accept");
  await see("Done");
  await eventually(async () => expect(await field("Plan first").isChecked()).toBe(false));
});

test("a box that is still ticked holds, though the thread has left plan mode elsewhere", async () => {
  const model = await scriptedModel(says("Noted"), says("Off"), write, says("Refused"));
  const { served, page, field, say, see } = await chatWith(model);
  await field("Plan first").check();
  await say("Look");
  await see("Noted");
  await eventually(async () =>
    expect((await served.skills.threads.get(page.url().split("/").at(-1))).isRunning).toBe(false),
  );
  await page.route("**/threads/*", (route) => route.abort());
  await served.skills.chat({ threadId: page.url().split("/").at(-1), message: "Leave", plan: false });
  await say("Write");
  await see("in plan mode only read-only skills do");
  expect(() => served.read("workspace/a")).toThrow();
});

test("a refused plan is not badged as a success, and one that is accepted on an earlier card is carried out", async () => {
  const model = await scriptedModel(
    plan("删除一切", "p1"),
    plan("只写 a", "p2"),
    says("It is one line"),
    write,
    says("Done"),
  );
  const { served, field, say, see, press, texts } = await chatWith(model);
  await field("Plan first").check();
  await say("Go");
  await field("What should change?").fill("别删");
  await press("Answer");
  await see("Accept the plan");
  await see("只写 a");
  await say("How long is a?");
  await see("It is one line");
  await press("Accept the plan");
  await see("Done");
  expect(served.read("workspace/a")).toBe("x");
  expect(await texts(".call .badge")).toEqual(["Not accepted", "Accepted", "Succeeded"]);
});

test("Chinese Markdown keeps its ranges and its emphasis, and a diff marks a removed comment", async () => {
  const diff = "--- a\n+++ b\n@@ -1,2 +1,2 @@\n--- old note\n+++ new\n select 1\n--- c\n+++ d\n@@ -1 +1 @@\n-x\n+y\n";
  const model = await scriptedModel(calls(toolCall("patch", {})), says("3~5 天，或 7~10 天。**注意：**这是~~旧的~~"));
  const { served, say, see, texts } = await chatWith(model);
  served.skills.register(skill("patch", { run: () => ({ diff }) }));
  await say("Go");
  await see("3~5 天，或 7~10 天。注意：这是旧的");
  expect([await texts(".markdown strong"), await texts(".markdown del")]).toEqual([["注意："], ["旧的"]]);
  expect([await texts(".removed"), await texts(".added")]).toEqual([
    ["--- old note", "-x"],
    ["+++ new", "+y"],
  ]);
});

test("an answer that is continued inside a code block is one text, also after a refresh", async () => {
  const model = await scriptedModel(openAnswer("```py\nif a:\n  pri").step, says("nt(a * b * c)\n```\n\n**完**"));
  const { page, say, see, press, texts } = await chatWith(model);
  await say("Go");
  await see("pri");
  await press("Stop");
  await press("Continue");
  await see("完");
  await page.reload();
  await see("完");
  expect([await texts(".markdown pre"), await texts(".markdown strong")]).toEqual([
    ["if a:\n  print(a * b * c)\n"],
    ["完"],
  ]);
  expect(await page.getByText("cut off").count()).toBe(0);
});

test("deleting a conversation cancels its refund", async () => {
  const model = await scriptedModel(calls(toolCall("refund", {})));
  const { served, page, say, see, gone, button } = await chatWith(model);
  served.skills.register(skill("refund", { approval: true, run: () => "refunded" }));
  await say("退款");
  await see("Needs approval");
  page.once("dialog", (dialog) => dialog.accept());
  await button("Delete “退款”?").click();
  await gone("Needs approval");
  expect([(await latestJob(served)).state, model.requests.length]).toEqual(["cancelled", 1]);
});

test("Continue asks the agent that is shown", async () => {
  const model = await scriptedModel(openAnswer().step, says("Second"));
  const skills = ["poet", "editor"].map((name) => skill(name, { agent: { instructions: `You are the ${name}.` } }));
  const { field, say, see, press } = await chatWith(model, withPacks([], { skills }));
  await field("Agent").selectOption("poet");
  await say("Go");
  await see("从前有座山");
  await press("Stop");
  await field("Agent").selectOption("editor");
  await press("Continue");
  await see("Second");
  expect(model.requests[1].body.messages[0].content).toContain("You are the editor.");
});

test("a message whose answer is lost is not said to be untaken, in a new thread or an old one", async () => {
  const model = await scriptedModel(says("First answer"), says("Second answer"));
  const { page, say, see, field } = await chatWith(model);
  await see("None yet");
  await page.route("**/chat", (route) => route.fetch().then(() => route.fulfill({ status: 504 })));
  for (const [message, answer] of [
    ["one", "First answer"],
    ["one", "Second answer"],
  ]) {
    await say(message);
    await see(answer);
    expect([await field("Message").inputValue(), await page.locator(".messages .notice").count()]).toEqual(["", 0]);
  }
});

test("a note goes when its cause does, even if the thread could not be read after its turn", async () => {
  const refusal = (_, response) => response.writeHead(401).end();
  const { served, page, say, see, gone, press } = await chatWith(await scriptedModel(refusal, says("Fine")));
  await page.route("**/threads/*", (route) => route.fulfill({ status: 502 }));
  await say("Go");
  await see("Continue");
  await see("HTTP 502");
  await eventually(async () => expect(await page.locator(".messages .notice").count()).toBe(2));
  await page.unroute("**/threads/*");
  await served.skills.chat({ threadId: page.url().split("/").at(-1) });
  await press("Try again");
  await see("Fine");
  await gone("HTTP 502");
  expect(await page.locator(".messages .notice").count()).toBe(0);
});

test.each([
  [says(""), "The model's answer was empty."],
  [{ content: "", finish_reason: "content_filter" }, "The model's provider stopped this answer."],
  [{ content: "从前", finish_reason: "length" }, "The model reached its limit on length."],
  [(_, response) => response.writeHead(401).end(), "This turn ended before the model had answered."],
])("after a refresh, a turn with no whole answer says so, and can be continued: %j", async (reply, note) => {
  const { page, say, see, press, button } = await chatWith(await scriptedModel(reply, says("有座山")));
  await say("Go");
  await button("Continue").waitFor();
  await page.reload();
  await see(note);
  await press("Continue");
  await see("有座山");
});

const threadIn = (page) => page.url().split("/").at(-1);

async function planWaiting(...replies) {
  const model = await scriptedModel(plan("写入 a"), ...replies);
  const tab = await chatWith(model);
  await tab.field("Plan first").check();
  await tab.say("Go");
  await tab.see("Accept the plan");
  return { ...tab, model };
}

test("a plan is carried out once, though the answer to its acceptance comes late", async () => {
  const { page, press, see, say, model } = await planWaiting(write, says("Done"), says("Next"));
  await page.route("**/answer", async (route) => {
    const response = await route.fetch();
    await see("Done");
    await route.fulfill({ response });
  });
  await Promise.all([page.waitForResponse("**/answer"), press("Accept the plan")]);
  await say("Thanks");
  await see("Next");
  const requests = model.requests.at(-1).body.messages.filter(({ role }) => role === "user");
  expect(requests.map(({ content }) => content)).toEqual(["Go", "Thanks"]);
});

test("a plan that is accepted ends plan mode, though the box was unticked and ticked again", async () => {
  const { served, field, press, see } = await planWaiting(write, says("Done"));
  await field("Plan first").uncheck();
  await field("Plan first").check();
  await press("Accept the plan");
  await see("Done");
  expect(served.read("workspace/a")).toBe("x");
});

test("an earlier plan that is accepted elsewhere can be carried out", async () => {
  const { served, say, press, see, gone } = await planWaiting(says("One line"), write, says("Done"));
  const { id } = await latestJob(served);
  await say("How long is a?");
  await see("One line");
  await served.skills.jobs.answer(id, "accept");
  await press("Carry out the accepted plan");
  await see("Done");
  await gone("Carry out the accepted plan");
  expect(served.read("workspace/a")).toBe("x");
});

test("Continue keeps to a box that is still ticked", async () => {
  const refusal = (_, response) => response.writeHead(401).end();
  const { served, page, field, say, press, see } = await chatWith(
    await scriptedModel(refusal, refusal, write, says("Refused")),
  );
  await field("Plan first").check();
  await Promise.all([page.waitForResponse("**/threads/*"), say("Go")]);
  await see("Continue");
  await page.route("**/threads/*", (route) => route.abort());
  await served.skills.chat({ threadId: threadIn(page), plan: false }).catch(() => {});
  await press("Continue");
  await see("in plan mode only read-only skills do");
});

test("another client's turn is no longer blamed once it has ended", async () => {
  const answer = openAnswer();
  const { served, page, say, see, gone } = await chatWith(await scriptedModel(says("First"), answer.step));
  await Promise.all([page.waitForResponse("**/threads/*"), say("Go")]);
  const other = served.skills.chat({ threadId: threadIn(page), message: "More" }, { onEvent() {} });
  await eventually(() => expect(answer.end).toBeDefined());
  await say("Mine");
  await see("A turn is running on this thread");
  await see("running in another tab");
  answer.end();
  await other;
  await gone("A turn is running on this thread");
  await see("Your message was not taken");
});

test("a conversation that is deleted elsewhere says so, and is not resumed", async () => {
  const { served, page, see, model } = await planWaiting();
  await served.skills.threads.delete(threadIn(page));
  await see("No such conversation");
  expect([await page.locator(".message, .notice").count(), model.requests.length]).toEqual([0, 1]);
});
