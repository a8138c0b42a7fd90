import { expect, test } from "vitest";
import { z } from "zod";
import { eventually, object, project, serve, serveStarter, skill } from "../support/project.ts";
import { visit } from "./browser.ts";
import { formOf } from "./form.ts";

const TEXT = { type: "string" };
const SECRET = { type: "string", writeOnly: true };
const list = (items) => ({ type: "array", items });
const branch = (kind, properties, more = {}) => ({
  ...object({ kind: { const: kind }, ...properties }, ["kind"]),
  ...more,
});

test("a constant or a choice is sent only once it has been chosen", async () => {
  const row = object({ id: TEXT, delete: { const: true }, mode: { enum: ["purge"] }, sure: { const: true } }, ["sure"]);
  const { field, press, see, run } = await formOf({ one: row, rows: list(row), flags: list({ type: "boolean" }) });
  await field(/^id/).fill("7");
  await press("Add to rows");
  expect(await run()).toBe('{"one":{"id":"7"},"rows":[{}]}');
  await press("Add to flags");
  await press("Run");
  await see("Correct the marked fields first.");
  await field(/^flags 1/).selectOption("No");
  await field(/^delete/).selectOption("Yes");
  expect(await run()).toBe('{"one":{"id":"7","delete":true},"rows":[{}],"flags":[false]}');
});

test("picking a branch sets only what tells it from the others, and carries over no field of another meaning", async () => {
  const { page, field, run, texts } = await formOf({
    pay: {
      oneOf: [
        branch("card", { note: TEXT, id: SECRET }, { title: "银行卡" }),
        branch("points", { note: TEXT, id: { type: "integer" }, all: { const: true } }),
        branch("cash", { note: TEXT, id: TEXT }),
      ],
    },
  });
  await field("Kind of pay").selectOption("银行卡");
  await field(/^id/).fill("hunter2");
  await field(/^note/).fill("午饭");
  expect((await texts(".curl"))[0]).toContain('"id":"<id>"');
  await field("Kind of pay").selectOption("points");
  expect([await field(/^id/).inputValue(), await page.locator("[placeholder=JSON]").count()]).toEqual(["", 0]);
  await field(/^id/).fill("12");
  expect(await run()).toBe('{"pay":{"note":"午饭","kind":"points","id":12}}');
  await field("Kind of pay").selectOption("cash");
  await field(/^id/).fill("plain text");
  await eventually(async () => expect((await texts(".curl"))[0]).toContain('"id":"plain text"'));
  await field("Kind of pay").selectOption("Not set");
  expect(await run()).toBe("{}");
});

test("lists inside lists have fields at any depth, and a recursive object is drawn on request", async () => {
  const parameters = {
    ...object({
      a: list(object({ b: list(list(object({ city: TEXT, pin: SECRET }))) })),
      tree: { $ref: "#/$defs/node" },
    }),
    $defs: { node: object({ name: TEXT, next: { $ref: "#/$defs/node" } }) },
  };
  const { page, field, press, run } = await formOf({}, { parameters });
  for (const name of ["a", "b", "b 1"]) await press(`Add to ${name}`);
  await field(/^city/).fill("杭州");
  expect(await field(/^pin/).getAttribute("type")).toBe("password");
  await press("Fill in next");
  await page.getByLabel(/^name/).nth(3).fill("x");
  expect(await run()).toBe('{"a":[{"b":[[{"city":"杭州"}]]}],"tree":{"next":{"next":{"next":{"name":"x"}}}}}');
});

test("a picked branch stays with its item, through a removal and a visit to another view", async () => {
  const way = (title) => ({ ...object({ to: TEXT, [title]: TEXT }), title });
  const { page, field, press, follow, button, see, texts } = await formOf({
    ways: list({ anyOf: [way("mail"), way("sms"), way("fax")] }),
  });
  for (const [index, title] of ["mail", "fax", "sms"].entries()) {
    await press("Add to ways");
    await field(`Kind of ways ${index + 1}`).selectOption(title);
  }
  await button("Remove ways 1").dblclick({ delay: 50 });
  await follow("Inbox");
  await see("Nothing waits");
  await page.goBack();
  await eventually(async () => expect(await texts(".kinds option:checked")).toEqual(["fax", "sms"]));
});

test("Enter runs the skill from a short text, whatever its name holds, and adds a line to a long one", async () => {
  const short = ["country_code", "code", "message_id", "context", "plan"];
  const properties = Object.fromEntries([...short, "emailBody"].map((name) => [name, TEXT]));
  const { page, field, see, sent } = await formOf({
    ...properties,
    country_code: { ...TEXT, maxLength: 5000 },
    program: { ...TEXT, contentMediaType: "text/x-python" },
  });
  await field(/^emailBody/).pressSequentially("a\nb");
  await field(/^country_code/).pressSequentially("CN\n");
  await see("Succeeded");
  expect(sent).toEqual(['{"emailBody":"a\\nb","country_code":"CN"}']);
  expect(await page.locator("form textarea").count()).toBe(2);
});

test("the curl command hides a value by its place, and a sensitive one too", async () => {
  const { page, field, texts } = await formOf({
    login: object({ key: SECRET }),
    sort: object({ key: TEXT }),
    card: { ...TEXT, "x-sensitive": true },
    extra: { type: "object", additionalProperties: object({ pin: SECRET }) },
  });
  await page.getByLabel(/^key/).nth(0).fill("hunter2");
  await page.getByLabel(/^key/).nth(1).fill("name");
  await field(/^card/).fill("6222");
  await field(/^extra/).fill('{"a":{"pin":"1"}}');
  expect(await field(/^extra/).getAttribute("type")).toBe("password");
  await eventually(async () =>
    expect((await texts(".curl"))[0]).toContain(
      '{"login":{"key":"<key>"},"sort":{"key":"name"},"card":"<card>","extra":{"a":{"pin":"<pin>"}}}',
    ),
  );
});

test("dates have pickers, choices have their titles, and numbers are read as people type them", async () => {
  const properties = {
    day: { ...TEXT, format: "date" },
    at: { ...TEXT, format: "date-time" },
    state: {
      oneOf: [
        { const: 1, title: "待付款" },
        { const: 2, title: "已付款" },
      ],
    },
    amounts: list({ type: "number" }),
  };
  const { field, press, run, see, audit } = await formOf(properties, {}, { timezoneId: "Asia/Shanghai" });
  expect(await field(/^day/).getAttribute("type")).toBe("date");
  await field(/^day/).fill("2027-02-06");
  await field(/^at /).fill("2027-02-06T09:30");
  await field(/^state/).selectOption("已付款");
  for (const [index, typed] of ["１００", ".5", "－０．２５", "+007."].entries()) {
    await press("Add to amounts");
    await field(new RegExp(`^amounts ${index + 1}`)).fill(typed);
  }
  expect(await run()).toBe(
    '{"day":"2027-02-06","at":"2027-02-06T09:30:00+08:00","state":2,"amounts":[100,0.5,-0.25,7]}',
  );
  await see("Succeeded");
  await audit("dates");
  await field(/^amounts 1/).fill("10²");
  await see("Type a number");
  await field(/^amounts 1/).fill("1");
  await press("JSON");
  await field("Arguments as JSON").fill('{"day":"2027-02-30","at":"2027-02-06T01:30:15Z"}');
  await press("Form");
  expect([await field(/^day/).inputValue(), await field(/^at /).inputValue()]).toEqual([
    "2027-02-30",
    "2027-02-06T09:30:15",
  ]);
});

test("with no skill in the address, nothing can be run", async () => {
  const { see, button } = await visit(await serveStarter(), "#/skills?q=人民币");
  await see("Choose a skill");
  expect(await button("Run").count()).toBe(0);
});

test("a form shows a call's progress, and starts a job that outlives the page", async () => {
  const served = await serve(project([]));
  const finishes = [];
  const run = (_, { progress }) =>
    new Promise((done) => [finishes.push(done), progress(3, 10, `Run ${finishes.length}`)]);
  served.skills.register(skill("export", { run }));
  const { page, press, see } = await visit(served, "#/skills/export");
  await press("Run");
  await see("Run 1");
  finishes[0]("the first export");
  await see("the first export");
  await press("Run as a job");
  await see("Run 2");
  await page.getByLabel("Result").getByRole("link", { name: "export" }).click();
  await page.reload();
  await see("Run 2");
  finishes[1]("the second export");
  await see("the second export");
});

test("rows are a table of text, which says that it is cut, and can be read as JSON", async () => {
  const served = await serve(project([]));
  const rows = [
    { 城市: "<b>杭州</b>", total: 5, note: null },
    ...Array.from({ length: 120 }, (_, n) => ({ 城市: `c${n}`, tags: [n] })),
  ];
  served.skills.register(skill("sales", { run: () => ({ rows, rowCount: 121, truncated: true }) }));
  const { press, see, texts, audit } = await visit(served, "#/skills/sales");
  await press("Run");
  await see("These are not all the rows.");
  expect(await texts(".rows th")).toEqual(["城市", "total", "note", "tags"]);
  expect(await texts(".rows tr:first-child td")).toEqual(["<b>杭州</b>", "5", "null", ""]);
  await audit("rows");
  await press("Show more of 121");
  await see("c119");
  await press("As JSON");
  await see('"note": null');
});

test("in Chinese, an error begins with the meaning of its code", async () => {
  const served = await serve(project([]));
  const parameters = object({ city: TEXT }, ["city"]);
  served.skills.register(skill("slow", { parameters, timeoutMs: 50, run: () => new Promise(() => {}) }));
  const { field, press, see, follow } = await visit(served, "#/skills/slow", { locale: "zh-CN" });
  await press("运行");
  await see("参数不符合要求");
  await see("请填写此项。");
  await field("city").fill("杭州");
  await press("运行");
  await see(/运行超时.*50 ms/s);
  await follow("详情");
  await see("日志会截短");
  await see("运行超时");
});

test("a time is sent in the form that its pattern allows", async () => {
  const { properties } = z.toJSONSchema(z.object({ at: z.iso.datetime(), exact: z.iso.datetime({ precision: 3 }) }));
  const { field, run, see } = await formOf(properties, {}, { timezoneId: "Asia/Shanghai" });
  for (const name of [/^at /, /^exact/]) await field(name).fill("2027-02-06T09:30");
  expect(await run()).toBe('{"at":"2027-02-06T01:30:00Z","exact":"2027-02-06T01:30:00.000Z"}');
  await see("Succeeded");
});

test("a typed secret stays masked through an edit of the skill and of the JSON", async () => {
  const ways = [
    { ...object({ value: TEXT }), title: "User name" },
    { ...object({ value: SECRET }), title: "Token" },
  ];
  const { page, field, press, change, see } = await formOf({
    login: { anyOf: ways },
    pin: { ...TEXT, format: "password" },
  });
  await field("Kind of login").selectOption("Token");
  await field(/^value/).fill("hunter2");
  await field(/^pin/).fill("4711");
  expect([await field(/^pin/).getAttribute("type"), await page.getByText("4711").count()]).toEqual(["password", 0]);
  await change({ login: { anyOf: [object({ id: TEXT }), ...ways] }, note: { ...TEXT, description: "Edited" } });
  await see("Edited");
  expect(await field(/^value/).getAttribute("type")).toBe("password");
  await press("JSON");
  await field("Arguments as JSON").fill('{"login":{"value":"hunter3"}}');
  await press("Form");
  expect(await field(/^value/).getAttribute("type")).toBe("password");
});

test("an optional constant is not set by a pick, and a type's title does not hide its only value", async () => {
  const { field, run } = await formOf({
    action: {
      anyOf: [
        { ...object({ id: TEXT, name: TEXT, force: { const: true } }), title: "Edit" },
        { ...object({ id: TEXT, force: { const: false } }), title: "Archive" },
      ],
    },
    mode: { anyOf: [{ title: "Mode", enum: ["purge"] }, { type: "null" }] },
  });
  await field("Kind of action").selectOption("Edit");
  await field(/^id/).fill("7");
  await field(/^mode/).selectOption("Mode · purge");
  expect(await run()).toBe('{"action":{"id":"7"},"mode":"purge"}');
});

test.each(["Run", "Run as a job"])("%s runs a skill once, though the browser sends it twice", async (label) => {
  const served = await serve(project([]));
  let runs = 0;
  served.skills.register(skill("refund", { run: () => `refund ${++runs}` }));
  const { page, press, see } = await visit(served, "#/skills/refund");
  await page.route("**/skills/refund", (route) => route.fetch().then(() => route.continue()));
  await press(label);
  await see("refund 1");
  expect(runs).toBe(1);
});
