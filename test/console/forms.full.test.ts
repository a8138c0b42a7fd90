import { expect, test } from "vitest";
import { eventually, object } from "../support/project.ts";
import { formOf } from "./form.ts";

test("null, empty text and an empty list are sent as they are", async () => {
  const { field, run, audit } = await formOf({
    note: { type: ["string", "null"] },
    text: { type: "string" },
    tags: { type: "array", items: { type: "string" } },
  });
  expect(await run()).toBe("{}");
  await field("Kind of note").selectOption("Null");
  await field("Send empty text").check();
  await field("Send an empty list").check();
  expect(await run()).toBe('{"note":null,"text":"","tags":[]}');
  await audit("form");
});

test("a field for a text or a number sends the letters that were typed", async () => {
  const either = { type: ["string", "number"] };
  const { page, field, run, see } = await formOf({
    id: either,
    code: either,
    big: { type: "integer", format: "int64" },
  });
  await field(/^id/).fill("1800000000000000123");
  await field(/^big/).fill("1800000000000000124");
  await field("Kind of code").selectOption("Number");
  await field(/^code/).fill("1.10");
  expect(await run()).toBe('{"id":"1800000000000000123","big":1800000000000000124,"code":1.10}');
  await page.getByLabel("Result").getByText("1800000000000000124").waitFor();
  await field(/^code/).fill("1,5");
  await see("Type a number");
});

test("a field that leaves the schema is no longer sent", async () => {
  const { field, run, change, see } = await formOf({ a: { type: "string" }, b: { type: "string" } });
  await field(/^a /).fill("1");
  await field(/^b /).fill("2");
  change({ a: { type: "string", description: "Still here" } });
  await see("Still here");
  expect(await run()).toBe('{"a":"1"}');
});

test("a oneOf is a choice of forms, a property may be named type, and the schema is shown", async () => {
  const way = (kind, name) => object({ kind: { const: kind }, [name]: { type: "string" } }, ["kind", name]);
  const { page, field, run, see } = await formOf({
    pay: { oneOf: [way("card", "number"), way("bank", "iban")] },
    type: object({ type: object({ name: { type: "string" } }) }),
  });
  await field("Kind of pay").selectOption("bank");
  await field(/^iban/).fill("DE1");
  await field(/^name/).fill("x");
  expect(await run()).toBe('{"pay":{"kind":"bank","iban":"DE1"},"type":{"type":{"name":"x"}}}');
  await page.getByText("Schema", { exact: true }).click();
  await see('"oneOf"');
});

test("a schema whose type is an object does not freeze the view", async () => {
  const { page, follow, press, change, see } = await formOf({});
  change({ odd: { type: { name: "string" } } });
  await see("registry/skills.json:");
  await follow("other");
  await page.getByRole("heading", { name: "other" }).waitFor();
  await press("Run");
  await see("Succeeded");
});

test("a double click runs once, and no second run can overtake the first", async () => {
  const { field, button, see, sent } = await formOf({ wait: { type: "number" } });
  await button("Run").dblclick({ delay: 100 });
  await see("Succeeded");
  await field("wait").fill("1000");
  await field("wait").press("Enter");
  await field("wait").fill("1");
  await field("wait").press("Enter");
  await see('"wait": 1000');
  expect(sent).toEqual(["{}", '{"wait":1000}']);
});

test("a result comes into view below a long form", async () => {
  const many = Object.fromEntries(Array.from({ length: 40 }, (_, n) => [`f${n}`, { type: "string" }]));
  const { page, run } = await formOf(many);
  await run();
  await eventually(async () => {
    const { y } = await page.getByText("Succeeded").boundingBox();
    expect(y > 0 && y < 800).toBe(true);
  });
});

test("Enter submits from a single-line field, values survive navigation, and the curl command has no secret", async () => {
  const { page, field, follow, see, sent, texts } = await formOf({
    city: { type: "string" },
    pin: { type: "string", writeOnly: true },
  });
  await field("city").fill("杭州");
  await field("pin").fill("hunter2");
  await follow("Inbox");
  await page.goBack();
  await field("city").press("Enter");
  await see("Succeeded");
  expect(sent).toEqual(['{"city":"杭州","pin":"hunter2"}']);
  expect((await texts(".curl"))[0]).toContain('{"city":"杭州","pin":"<pin>"}');
});

test.each([502, 504])("a proxy's %i ends the run, and says that its outcome is unknown", async (status) => {
  const { page, run, see } = await formOf({});
  await page.route("**/skills/echo", (route) => route.fulfill({ status, body: "<html>Bad gateway</html>" }));
  await run();
  await see(new RegExp(`HTTP ${status}.*may have run`));
});

test("a multi-line secret keeps its lines through an edit, and the curl command has no secret from a map", async () => {
  const secret = { type: "string", writeOnly: true };
  const { page, field, run, press } = await formOf({
    pem: secret,
    headers: { type: "object", additionalProperties: secret },
  });
  await press("JSON");
  await field("Arguments as JSON").fill('{"pem":"a\\nb","headers":{"x":"hidden"}}');
  await press("Form");
  await field(/^pem/).click();
  await page.keyboard.type("x");
  await page.keyboard.press("Backspace");
  expect(await run()).toBe('{"pem":"a\\nb","headers":{"x":"hidden"}}');
  expect(await page.locator(".curl").innerText()).toContain('{"pem":"<pem>","headers":{"x":"<x>"}}');
  expect(await field(/^pem/).evaluate((box) => getComputedStyle(box).webkitTextSecurity)).toBe("disc");
});

test("no branch seems chosen until it is, and choices that read alike are told apart", async () => {
  const branch = (kind) => object({ kind: { const: kind } });
  const { field, run, texts } = await formOf({ pay: { oneOf: ["card", "bank"].map(branch) }, n: { enum: [1, "1"] } });
  await eventually(async () => expect(await texts(".kinds option:checked")).toEqual(["Not set"]));
  await field("Kind of pay").selectOption("card");
  await field(/^n /).selectOption({ label: '"1"' });
  expect(await run()).toBe('{"pay":{"kind":"card"},"n":"1"}');
});
