import { expect, test } from "vitest";
import { calls, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { eventually, project, serve, skill } from "../support/project.ts";
import { visit } from "./browser.ts";
import { chatWith, openAnswer, withPacks } from "./chat.ts";

const toolsOf = ({ body }) => body.tools.map((tool) => tool.function.name);

test("a chat uses the chosen skills, and is approved, denied, answered and stopped in place", async () => {
  const edit = calls(toolCall("edit_file", { path: "a.txt", old_string: "helo", new_string: "hello" }));
  const answer = says("**Done.** <script>alert(1)</script> ![x](https://evil.example/x) [link](javascript:alert(1))");
  const model = await scriptedModel(
    edit,
    edit,
    calls(toolCall("ask_user_question", { question: "Anything else?", options: ["No"] })),
    answer,
    () => undefined,
  );
  const manifest = {
    include: ["files", "agent"].map((name) => `skill-dispatcher/registry/${name}.json`),
    overrides: { edit_file: { approval: true } },
    skills: [],
  };
  const served = await serve(project(manifest, { "workspace/a.txt": "helo\n" }), model.env);
  const { page, audit, see, press, field } = await visit(served, "#/chat");
  await press("Skills: 10 of 10");
  await press("Clear");
  await press("Skills: 0 of 10");
  await press("Skills: 0 of 10");
  await press("Select all");
  await page.getByRole("checkbox", { name: "write_file" }).uncheck();
  await field("Message").fill("修正 a.txt 里的错字");
  await field("Message").dispatchEvent("keydown", { key: "Enter", isComposing: true });
  await audit("chat-empty");
  expect(model.requests).toEqual([]);
  await field("Message").press("Enter");
  await press("Deny");
  await see("Denied by local");
  await see("Needs approval");
  await page.reload();
  await press("Approve");
  await page.locator(".diff .added", { hasText: "+hello" }).waitFor();
  await see("Anything else?");
  await page.getByRole("button", { name: "No", exact: true }).waitFor();
  await audit("chat");
  await press("No");
  await page.locator(".markdown strong", { hasText: "Done." }).waitFor();
  expect(await page.locator(".markdown :is(script, img, [href])").count()).toBe(0);
  expect(served.read("workspace/a.txt")).toBe("hello\n");
  expect(model.requests.map(({ body }) => body.tools.length)).toEqual([9, 9, 9, 9]);
  await field("Message").fill("more");
  await press("Send");
  await eventually(() => expect(model.requests).toHaveLength(5));
  await press("Stop");
  await eventually(() => expect(model.requests[4].closed).toBe(true));
  await page.getByRole("navigation", { name: "Conversations" }).getByRole("link", { name: "修正 a.txt" }).waitFor();
});

test("a message that the service did not take stays in the box", async () => {
  const model = await scriptedModel(says("Fine"));
  const { page, say, see, field, button, press } = await chatWith(model);
  await say("first");
  await see("Fine");
  await page.route("**/chat", (route) => route.fulfill({ status: 502 }), { times: 1 });
  await say("second");
  await see("Your message was not taken");
  expect(await field("Message").inputValue()).toBe("second");
  expect(await button("Continue").count()).toBe(0);
  await press("Send");
  await eventually(() => expect(model.requests.at(-1).body.messages.at(-1).content).toBe("second"));
});

test("a stopped answer survives a refresh, and Continue keeps the choice of skills", async () => {
  const model = await scriptedModel(openAnswer().step, says("，山里有座庙"));
  const { page, say, see, press, field } = await chatWith(model);
  await press("Skills: 7 of 7");
  await press("Clear");
  await field("Filter skills").fill("read_");
  await press("Select all");
  await say("讲个故事");
  await see("从前有座山");
  await press("Stop");
  await see("This answer was cut off");
  await page.reload();
  await see("从前有座山");
  await see("Skills: 2 of 7");
  await press("Skills: 2 of 7");
  await page.getByRole("checkbox", { name: "glob" }).check();
  await press("Continue");
  await see("山里有座庙");
  expect(model.requests[1].body.messages).toContainEqual({ role: "assistant", content: "从前有座山" });
  expect(model.requests.map((request) => toolsOf(request).length)).toEqual([2, 3]);
});

test("the view scrolls with a long answer, which keeps streaming after a link or another view is opened", async () => {
  const answer = openAnswer();
  const model = await scriptedModel(answer.step);
  const { page, say, see, follow } = await chatWith(model);
  await say("Go");
  await see("从前有座山");
  const gap = () => page.locator(".messages").evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight);
  for (const part of ["A", "B"]) {
    answer.write(`\n\n${"line\n\n".repeat(60)}end of ${part} [docs](https://example.com)`);
    await see(`end of ${part}`);
    await eventually(async () => expect(await gap()).toBeLessThan(5));
  }
  expect(await page.locator(".markdown a").first().getAttribute("target")).toBe("_blank");
  await follow("Inbox");
  await see("Nothing waits");
  answer.write(" The end");
  expect(model.requests[0].closed).toBe(false);
  answer.end();
  await page.goBack();
  await see("The end");
});

test("a long diff says that it is truncated, and shows the rest", async () => {
  const diff = `--- a\n+++ b\n@@ -0,0 +1,700 @@\n${Array.from({ length: 700 }, (_, n) => `+line ${n}\n`).join("")}`;
  const { served, say, see, press } = await chatWith(await scriptedModel(calls(toolCall("patch", {})), says("Done")));
  served.skills.register(skill("patch", { run: () => ({ diff }) }));
  await say("Go");
  await see("203 more lines");
  await see("Done");
  await press("Show all");
  await see("+line 699");
});

test("every thread can be reached", async () => {
  const served = await serve(project([]), (await scriptedModel(says("Fine"))).env);
  for (let n = 0; n < 105; n++) await served.skills.chat(`Thread ${n}.`);
  const { press, follow, see } = await visit(served, "#/chat");
  await press("Show older");
  await see("Thread 20.");
  await press("Show older");
  await follow("Thread 0.");
  await see("Fine");
});

test("an agent is chosen, and a plan is accepted before anything changes", async () => {
  const write = calls(toolCall("write_file", { path: "a", content: "x" }));
  const model = await scriptedModel(calls(toolCall("exit_plan_mode", { plan: "1. 写入 **a**" })), write, says("Done"));
  const skills = [skill("editor", { agent: { instructions: "You edit files." } })];
  const { served, say, see, press, field, audit } = await chatWith(model, withPacks(["files", "planning"], { skills }));
  await field("Agent").selectOption("editor");
  await field("Plan first").check();
  await say("Go");
  await see("Accept the plan");
  await audit("plan");
  await press("Accept the plan");
  await see("Done");
  expect(model.requests[0].body.messages[0].content).toMatch(/You edit files.*plan mode/s);
  expect(served.read("workspace/a")).toBe("x");
  await eventually(async () => expect(await field("Plan first").isChecked()).toBe(false));
  await press("Mark the right skill");
  await field("The right skill").fill("write_file");
  await press("Save");
  await see("Search will find write_file");
});
