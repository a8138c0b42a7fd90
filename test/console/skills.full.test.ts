import { expect, test } from "vitest";
import { serveReady, shopOverHttp, shopProject } from "../mounting/shop.ts";
import { mockServer } from "../support/endpoints.ts";
import { eventually, object, project, serve, serveStarter, skill } from "../support/project.ts";
import { visit } from "./browser.ts";

test("a skill is found, filled from an example and run, and its link survives a refresh", async () => {
  const served = await serveStarter();
  const { page, audit, see, press, field } = await visit(served);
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
  await see("No model is set up");
  await audit("no-model");
  expect((await served.get("/")).headers.get("content-security-policy")).toContain("default-src 'none'");
});

test("forms follow nested schemas and reloads, and a failed reload shows the error's location", async () => {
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
  await see("v2.0.0 gets 5%");
  served.save('{\n  "skills": [\n}');
  await see(/registry\/skills.json:3:1 Syntax error/);
  await press("Run");
  await see('"fast": false');
  await audit("nested");
  await press("JSON");
  expect(JSON.parse(await field("Arguments as JSON").inputValue())).toEqual({
    to: { city: "<img src=x onerror=alert(1)>" },
    lines: [{ count: 2 }],
  });
  expect(await page.locator("img").count()).toBe(0);
});

test("a key is asked for, and 10,000 skills draw only a page of rows", async () => {
  const served = await serve(
    project(
      Array.from({ length: 10_000 }, (_, index) => skill(`s${index}`, { entry: "a.mjs" })),
      { "a.mjs": "" },
    ),
    { SKILLS_API_KEY: "admin-key" },
  );
  const { page, audit, see, press, field } = await visit(served);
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
});

test("search puts the exact name first, starts at the top, and is undone by Back", async () => {
  const others = Array.from({ length: 80 }, (_, n) => skill(`a${n}_search`, { entry: "a.mjs" }));
  const served = await serve(project([...others, skill("search", { entry: "a.mjs" })], { "a.mjs": "" }));
  const { page, field, texts } = await visit(served);
  await page.locator(".list a").last().scrollIntoViewIfNeeded();
  await field("Search skills").fill("search");
  await eventually(async () => expect((await texts(".list strong"))[0]).toBe("search"));
  expect((await page.locator(".list a").first().boundingBox()).y).toBeGreaterThan(0);
  await page.goBack();
  await eventually(async () => expect(await field("Search skills").inputValue()).toBe(""));
});

test("warnings do not hide an error", async () => {
  const overrides = { "a_*": {}, "b_*": {}, "c_*": {}, "d_*": {} };
  const served = await serve(
    project({ overrides, skills: [skill("x", { entry: "a.mjs" })] }, { "a.mjs": "export const run = (" }),
  );
  await served.call("x");
  const { page, see } = await visit(served);
  await see("Show more of 5");
  expect(await page.locator(".notice p").first().textContent()).toContain("a.mjs");
});

test("a SKILL.md shows its text, and an admin marks the right skill for a request", async () => {
  const text = "---\nname: returns\ndescription: How to take goods back\n---\n# 七天无理由\n";
  const served = await serve(project({ include: ["skills/*/SKILL.md"] }, { "skills/returns/SKILL.md": text }));
  const { page, see, press, audit } = await visit(served, "#/skills/returns?q=不想要了");
  await page.getByRole("heading", { name: "七天无理由" }).waitFor();
  await audit("instructions");
  await press("This is the right skill for “不想要了”");
  await see("Search will find returns");
  expect((await served.get("/skills?q=不想要了")).body.skills).toMatchObject([{ name: "returns" }]);
});

test("connections and mounted servers show their health", async () => {
  const manifest = {
    connections: { shop: { sql: "sqlite:shop.db" }, crm: { http: { baseUrl: "{{env.CRM_URL}}" } } },
    mcpServers: { broken: { command: "node", args: ["-e", "process.exit(1)"] } },
    skills: [
      skill("count", { sql: { connection: "shop", query: "select 1" } }),
      skill("contact", { http: { connection: "crm", url: "/a" } }),
    ],
  };
  const { texts, see, audit } = await visit(await serve(project(manifest, { "shop.db": "" })), "#/connections");
  await see("CRM_URL");
  expect(await texts("li h3")).toEqual([
    expect.stringMatching(/broken (Unreachable|Starting)/),
    "shop Connected",
    "crm Not set up",
  ]);
  await audit("connections");
});

test("the language is the browser's, until another is chosen", async () => {
  const { page, press, follow } = await visit(await serveStarter(), "", { locale: "zh-CN" });
  await follow("对话");
  await press("English");
  await page.reload();
  await follow("Inbox");
  expect(await page.locator("html").getAttribute("lang")).toBe("en");
});

test("Check again asks each mounted server and each API anew", async () => {
  let status = 200;
  const api = await mockServer((_, response) => response.writeHead(status).end());
  const place = shopProject();
  const server = await shopOverHttp(place);
  place.save({
    mcpServers: { shop: server.entry },
    connections: { crm: { http: { baseUrl: api.url } } },
    skills: [skill("contact", { http: { connection: "crm", url: "/a" } })],
  });
  const { texts, press, see } = await visit(await serveReady(place), "#/connections");
  const shows = (...states) => eventually(async () => expect(await texts("li .badge")).toEqual(states), 5000);
  await shows("Connected", "Connected");
  await server.stop();
  status = 503;
  await press("Check again");
  await shows("Unreachable", "Answers with an error");
  await see("HTTP 503");
  await shopOverHttp(place, server.port);
  status = 404;
  await press("Check again");
  await shows("Connected", "Connected");
});
