import { expect, onTestFinished, test } from "vitest";
import { eventually, object, project, serve, skill, spawnServer } from "../support/project.ts";
import { visit } from "./browser.ts";

const ECHO = { "a.mjs": "export const run = (args) => args;" };
const DESCRIPTION = `Refund an order. ${"It goes back to the card that paid. ".repeat(4)}It cannot be undone.`;
const clients = [
  { name: "mei", keyEnv: "MEI", claims: { org: "acme" } },
  { name: "lan", keyEnv: "LAN", claims: { org: "acme", role: "manager" }, scope: "managers" },
  { name: "root", keyEnv: "ROOT", claims: { org: "hq" }, admin: true },
];
const refund = (role = "manager", more = {}) =>
  skill("refund", {
    description: DESCRIPTION,
    entry: "a.mjs",
    parameters: object({ amount: { type: "number" }, tenant: { type: "string" } }),
    bind: { tenant: "{{caller.claims.org}}" },
    approval: { by: `{{approver.claims.role = '${role}'}}` },
    ...more,
  });

async function office(skills = [refund()]) {
  const manifestOf = (records) => ({ clients, scopes: { managers: { allow: [] } }, skills: records });
  const served = await serve(project(manifestOf(skills), ECHO), { MEI: "mei-key", LAN: "lan-key", ROOT: "root-key" });
  const deploy = (records) => {
    served.save(manifestOf(records));
    return served.skills.reload();
  };
  const ask = async (amount) => (await served.as("mei-key").call("refund", { amount })).job;
  return { ...served, deploy, ask, visitAs: (name, hash) => visit(served, hash, { key: `${name}-key` }) };
}

test("a manager finds what they decided, and what came of it, after `by` has changed", async () => {
  const { ask, deploy, visitAs } = await office();
  await ask(4321);
  const { page, field, press, see, follow, audit } = await visitAs("lan", "#/inbox");
  await field("Reason").fill("核对过了");
  await press("Approve");
  await see("Succeeded");
  await deploy([refund("finance")]);
  await follow("Decided by me");
  await page.reload();
  for (const text of ["4321", /Approved by lan: 核对过了 · \d+:\d\d/, "What came of it: Succeeded"]) await see(text);
  await audit("decided");
  await follow("refund");
  await see('"amount": 4321');
});

test("after an edit of `by`, no card offers what would fail", async () => {
  const { ask, deploy, visitAs } = await office();
  await ask(5);
  const [lan, root] = [await visitAs("lan", "#/inbox"), await visitAs("root", "#/inbox")];
  await root.see("Someone else has to approve this. You may deny it.");
  expect(await root.button("Approve").count()).toBe(0);
  await lan.button("Approve").waitFor();
  await deploy([refund("finance")]);
  await root.see("Its skill has changed");
  await lan.see("This call is no longer open to you.");
  expect([await lan.button(/Approve|Deny/).count(), await lan.texts("header .badge")]).toEqual([0, []]);
  await root.press("Deny");
  await root.see("Denied by root");
});

test("on a phone, a card has its whole description and its deadline, and the reason comes before the buttons", async () => {
  const { ask, visitAs } = await office([refund("manager", { approval: true })]);
  const { expiresAt } = await ask(5);
  const { page, field, button } = await visitAs("root", "#/inbox");
  await page.setViewportSize({ width: 360, height: 740 });
  expect(await page.getByText("It expires at").locator("time").getAttribute("datetime")).toBe(expiresAt);
  expect(await page.getByText(DESCRIPTION).evaluate((text) => text.scrollWidth <= text.clientWidth)).toBe(true);
  const [reason, deny] = [await field("Reason").boundingBox(), await button("Deny").boundingBox()];
  expect(reason.y + reason.height).toBeLessThanOrEqual(deny.y);
});

test.each([
  ["is lost", (route) => route.fetch().then(() => route.abort())],
  ["is a proxy's", (route) => route.fetch().then(() => route.fulfill({ status: 504 }))],
  ["is that of a repeat", (route) => route.fetch().then(() => route.continue())],
])("an approval whose answer %s shows as given", async (_, relay) => {
  const { ask, visitAs } = await office();
  await ask(5);
  const { page, press, see } = await visitAs("lan", "#/inbox");
  await page.route("**/approve", relay);
  await Promise.all([page.waitForResponse(/jobs\/[\w-]+$/), press("Approve")]);
  await see("Approved by lan");
  await see("Succeeded");
  expect(await page.locator("li .notice").count()).toBe(0);
});

test("an approval that may still be on its way is not said to have failed", async () => {
  const { ask, visitAs, as } = await office();
  const { id } = await ask(5);
  const { page, press, see, gone } = await visitAs("lan", "#/inbox");
  await page.route("**/approve", (route) => route.fulfill({ status: 504 }));
  await press("Approve");
  await see("It is not known yet whether that went through.");
  await as("lan-key").post(`/jobs/${id}/approve`);
  await gone("It is not known yet");
});

test("a call's history names who acted, and trying it again keeps its version and shows no other tenant", async () => {
  const versions = ["1.0.0", "2.0.0"].map((version) => refund("manager", { version }));
  const { as, visitAs, deploy } = await office(versions);
  const { job } = await as("mei-key").call("refund@1.0.0", { amount: 5 });
  const { page, press, see, texts } = await visitAs("root", `#/calls/${job.id}`);
  await see("acme");
  await as("lan-key").post(`/jobs/${job.id}/approve`);
  const approved = page.getByLabel("History").getByRole("row").filter({ hasText: "Approved" });
  expect(await approved.innerText()).toMatch(/^(?!.*mei).*by lan/s);
  await press("Try it again");
  await see("That call was made by mei. This one runs as you, root.");
  expect((await texts(".curl"))[0]).toMatch(/refund@1\.0\.0'.*-d '{"amount":5}'/s);
  expect(await page.locator("main").innerText()).not.toContain("acme");
  await press("Run");
  await see("Needs approval");
  await eventually(async () =>
    expect((await as("root-key").get("/jobs")).body.jobs[0]).toMatchObject({
      version: "1.0.0",
      args: { tenant: "hq" },
    }),
  );
  await deploy(versions.slice(1));
  await see("No such skill");
  await page.goBack();
  await press("Try it again");
  await see("Use refund@2.0.0");
});

test("a frozen service is not said to have nothing waiting", async () => {
  const served = await spawnServer(project([]));
  onTestFinished(() => served.child.kill("SIGCONT"));
  const { see, gone, page } = await visit(served, "#/inbox");
  await see("Nothing waits");
  served.child.kill("SIGSTOP");
  await see("it is not known what waits");
  expect(await page.getByText("Nothing waits").count()).toBe(0);
  served.child.kill("SIGCONT");
  await gone("The connection to the service is lost");
  await see("Nothing waits");
});

const twoSteps = () =>
  skill("pay", {
    steps: [
      { id: "first", approval: { by: "{{approver.claims.role = 'manager'}}" } },
      { id: "second", approval: true },
      { id: "inner", skill: "inner" },
    ],
  });
const inner = () => skill("inner", { entry: "a.mjs", internal: true });

test("a step's approval is not shown as the answer to a later step, and a later denial has its reason", async () => {
  const { as, visitAs } = await office([twoSteps(), inner()]);
  const { id } = (await as("mei-key").call("pay")).job;
  await as("lan-key").post(`/jobs/${id}/approve`);
  const root = await visitAs("root", `#/calls/${id}`);
  await root.see("Approved by lan");
  await root.field("Reason").fill("超出预算");
  await root.page.getByLabel("History").getByText("Approved by lan").waitFor();
  const places = root.page.getByText("Approved by lan");
  expect(await places.evaluateAll((all) => all.map((each) => each.closest(".step, table")?.tagName))).toEqual([
    "LI",
    "TABLE",
  ]);
  await root.press("Deny");
  const lan = await visitAs("lan", "#/inbox");
  await lan.follow("Decided by me");
  await lan.see("The reason: 超出预算");
});

test("a call of an internal skill is not offered to be tried again", async () => {
  const { as, callLog, visitAs } = await office([skill("outer", { steps: [{ id: "a", skill: "inner" }] }), inner()]);
  const { callId } = await as("mei-key").call("outer");
  const { see, follow, gone, page } = await visitAs("root", `#/calls/${callId}`);
  await see("Try it again");
  await follow("inner");
  await page.getByRole("heading", { name: "inner" }).waitFor();
  expect(page.url()).toContain(callLog().find(({ skill }) => skill === "inner").id);
  await gone("Try it again");
});

test("an empty list of jobs still fills after Back", async () => {
  const { ask, visitAs } = await office();
  const { page, see, follow } = await visitAs("mei", "#/activity");
  await see("No jobs");
  await follow("Inbox");
  await see("Nothing waits");
  await page.goBack();
  await see("No jobs");
  await ask(5);
  await see("Needs approval");
});

test.each(["mei", "lan", "root"])("each view that %s is offered fits a phone, in both languages", async (name) => {
  const { ask, visitAs } = await office();
  await ask(5);
  const { page, audit } = await visitAs(name, "#/inbox");
  const views = await page.locator("header nav a").evaluateAll((links) => links.map(({ hash }) => hash));
  expect(views).toContain("#/activity");
  for (const view of views) {
    await page.locator(`header a[href="${view}"]`).click();
    await page.locator(`header a[href="${view}"][aria-current]`).waitFor();
    await audit(`${name}-${view.slice(2)}`);
  }
});
