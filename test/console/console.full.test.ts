import { execSync } from "node:child_process";
import { createRequire } from "node:module";
import { chromium } from "playwright-core";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { calls, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { eventually, object, project, serve, serveStarter, skill } from "../support/project.ts";

const axe = createRequire(import.meta.url)("axe-core").source;
const executablePath = process.env.CHROMIUM ?? execSync("command -v chromium", { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
afterAll(() => browser.close());

/** Fails on any console error but a refusal that the test expects, and on any request to another host. */
async function visit({ url }, hash = "", refusals = []) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 } });
  const page = await context.newPage();
  const faults = [];
  page.setDefaultTimeout(10_000);
  page.on(
    "console",
    (entry) =>
      entry.type() === "error" &&
      !refusals.some((status) => entry.text().includes(`status of ${status}`)) &&
      faults.push(entry.text()),
  );
  page
    .on("pageerror", (error) => faults.push(error.message))
    .on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
  onTestFinished(() => context.close().then(() => expect(faults).toEqual([])));
  await page.goto(`${url}/${hash}`);
  /** Checks the page in both themes and at phone width. SCREENSHOTS names a folder for pictures of it. */
  async function audit(name) {
    await page.evaluate(axe);
    for (const [colorScheme, width] of [
      ["dark", 390],
      ["dark", 1280],
      ["light", 1280],
    ]) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 800 });
      if (process.env.SCREENSHOTS)
        await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${colorScheme}-${width}.png` });
      const { violations } = await page.evaluate(() => window.axe.run());
      expect(
        violations
          .filter(({ impact }) => ["serious", "critical"].includes(impact))
          .map(({ id, nodes }) => `${id} ${nodes[0].html}`),
      ).toEqual([]);
      expect(
        await page.evaluate(() =>
          [document.documentElement, ...document.querySelectorAll(".page")].every(
            (box) => box.scrollWidth <= box.clientWidth,
          ),
        ),
      ).toBe(true);
    }
  }
  const see = (text) => page.getByText(text).first().waitFor();
  return {
    page,
    audit,
    see,
    press: (name) => page.getByRole("button", { name, exact: true }).click(),
    field: (name) => page.getByLabel(name).first(),
  };
}

test("a skill is found, filled from an example and run, and its link survives a refresh", async () => {
  const served = await serveStarter();
  const { page, audit, see, press, field } = await visit(served, "", [400]);
  await field("Search skills").fill("人民币");
  await eventually(async () =>
    expect(await page.locator(".list a strong").allTextContents()).toEqual(["currency_convert"]),
  );
  await page.locator(".list a").press("Enter");
  await page.reload();
  await field("Search skills").fill("");
  await press("How many dollars is 100 yuan?");
  await press("Run");
  await see('"result": 14');
  await see(`-d '{"amount":100,"from_currency":"CNY","to_currency":"USD"}'`);
  await audit("skill");
  await field("amount").fill("-5");
  await field("amount").press("Enter");
  await page.locator(".field", { hasText: "amount" }).getByText("expected a number >= 0, got -5").waitFor();
  await page.getByRole("link", { name: "Chat" }).click();
  await see("Add LLM_BASE_URL and LLM_MODEL");
  await audit("no-model");
  expect((await served.get("/")).headers.get("content-security-policy")).toContain("default-src 'none'");
}, 60_000);

test("forms follow nested schemas and reloads, and a failed reload shows its place", async () => {
  const parameters = object({
    to: object({ city: { type: "string" } }, ["city"]),
    lines: { type: "array", items: object({ count: { type: "integer" } }) },
    fast: { type: "boolean", default: false },
  });
  const order = (version, more) => skill("order", { entry: "a.mjs", parameters, version, ...more });
  const served = await serve(project([order("1.0.0")], { "a.mjs": "export const run = (args) => args" }));
  const { page, audit, see, press, field } = await visit(served, "#/skills/order");
  await field("city").fill("<img src=x onerror=alert(1)>");
  await press("Add to lines");
  await field("count").fill("2");
  served.save([order("1.0.0", { description: "Saved just now" }), order("2.0.0", { canary: { percent: 5 } })]);
  await see("Saved just now");
  await see("canary 2.0.0 · 5%");
  served.save('{\n  "skills": [],\n}');
  await see(/registry\/skills.json:3:1 Syntax error: Remove the comma/);
  await press("Run");
  await see('"fast": false');
  await audit("nested");
  await press("JSON");
  expect(JSON.parse(await field("Arguments as JSON").inputValue())).toEqual({
    to: { city: "<img src=x onerror=alert(1)>" },
    lines: [{ count: 2 }],
  });
  expect(await page.locator("img").count()).toBe(0);
}, 60_000);

test("a key is asked for, and 10,000 skills draw only a page of rows", async () => {
  const served = await serve(
    project(
      Array.from({ length: 10_000 }, (_, index) => skill(`s${index}`, { entry: "a.mjs" })),
      { "a.mjs": "" },
    ),
    { SKILLS_API_KEY: "admin-key" },
  );
  const { page, audit, see, press, field } = await visit(served, "", [401]);
  await field("Key").fill("wrong");
  await press("Continue");
  await see("That key is not valid");
  await audit("key");
  await field("Key").fill("admin-key");
  await press("Continue");
  await see("Show more of 10,000");
  expect(await page.locator(".list a").count()).toBe(100);
  await field("Search skills").fill("s9999");
  await see("The s9999 skill");
}, 60_000);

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
  await see("DENIED");
  await see("awaiting approval");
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
  await page.getByRole("navigation", { name: "Threads" }).getByRole("link", { name: "修正 a.txt" }).waitFor();
}, 60_000);

test("activity shows calls, charts and jobs, which can be approved and cancelled", async () => {
  const served = await serveStarter();
  served.skills.register(skill("refund", { approval: true, parameters: object({}), run: () => "refunded" }));
  served.skills.register(
    skill("export", { run: (_, { progress }) => new Promise(() => progress(3, 10, "3 of 10 files")) }),
  );
  const { page, audit, see, press, field } = await visit(served, "#/activity");
  await see("Nothing waits");
  await Promise.all([
    served.call("refund", { order: 1042 }),
    served.call("export", {}, { prefer: "respond-async" }),
    ...["6*7", "1/0", "2^8"].map((expression) => served.call("calculator", { expression })),
  ]);
  await see("3 of 10 files");
  await see("SKILL_ERROR");
  expect(await page.getByRole("img", { name: /over time/ }).count()).toBe(3);
  await audit("activity");
  await press("Approve");
  await see("approved by local");
  await see("succeeded");
  await eventually(() => press("Cancel"));
  await see("cancelled while it ran");
  await field("Outcome").selectOption("error");
  await field("Skill").fill("calculator");
  await field("Skill").press("Enter");
  await page.reload();
  await eventually(async () => expect(await page.locator("tbody .badge").allTextContents()).toEqual(["SKILL_ERROR"]));
}, 60_000);

test("an approver who is no admin sees a call that lists leave out for its size, and denies it with a reason", async () => {
  const clients = [{ name: "lan", keyEnv: "LAN", claims: { org: "甲" } }];
  const served = await serve(project({ skills: [], clients }), { LAN: "lan-key" });
  const approval = { by: "{{approver.claims.org = caller.claims.org}}" };
  served.skills.register(skill("refund", { approval, parameters: object({}), run() {} }));
  const caller = { name: "mei", claims: { org: "甲" } };
  const { job } = await served.skills.call("refund", { order: "the-order", note: "x".repeat(300_000) }, { caller });
  const { see, press, field } = await visit(served, "#/activity", [401]);
  await field("Key").fill("lan-key");
  await press("Continue");
  await see("the-order");
  await field("Reason").fill("已经退过款");
  await press("Deny");
  await see("Nothing waits");
  expect((await served.skills.jobs.get(job.id)).decision).toMatchObject({ by: "lan", reason: "已经退过款" });
}, 60_000);

test("an integer past 2^53 that is typed into a form keeps its digits", async () => {
  const served = await serve(project([]));
  const parameters = object({ id: { type: "integer", format: "int64" } }, ["id"]);
  served.skills.register(skill("find", { parameters, run: ({ id }) => `found ${id}` }));
  const { page, see, field } = await visit(served);
  await page.locator(".list a").first().click();
  await field(/^id/).fill("1800000000000000123");
  await field(/^id/).press("Enter");
  await see("found 1800000000000000123");
}, 60_000);
