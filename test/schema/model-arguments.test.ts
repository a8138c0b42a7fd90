import { expect, test } from "vitest";
import { object, open, project, skill } from "../support/project.ts";

async function withParameters(parameters) {
  const { skills } = await open(project([]));
  skills.register(skill("it", { parameters, run: (args) => args }));
  return { skills, send: (args) => skills.call("it", args, { repair: true }) };
}
const TEXT = { type: "string" };

test("an empty text for an optional enum, date or integer is left out, and stays where it is valid or required", async () => {
  const properties = { kind: { enum: ["a"] }, day: { ...TEXT, format: "date" }, n: { type: "integer" }, note: TEXT };
  const empty = { kind: "", day: "", n: "", note: "" };
  expect((await (await withParameters(object(properties))).send(empty)).result).toEqual({ note: "" });
  expect((await (await withParameters(object(properties, ["n"]))).send(empty)).error.code).toBe("INVALID_ARGS");
});

test("an empty text that a length forbids is refused", async () => {
  const { send } = await withParameters(object({ customer: { ...TEXT, minLength: 1 } }));
  expect((await send({ customer: "" })).error.code).toBe("INVALID_ARGS");
});

test.each([{ type: ["array", "null"], items: TEXT }, { anyOf: [{ type: "array", items: TEXT }, { type: "null" }] }])(
  '"null" for the list %j is null',
  async (tags) =>
    expect((await (await withParameters(object({ tags }))).send({ tags: "null" })).result).toEqual({ tags: null }),
);

test("a raw line break in a string is parsed, and arguments that were truncated are never completed", async () => {
  const { send } = await withParameters(object({ text: TEXT }));
  const whole = '{\n"text": "第一行\r\n\t\\"two\\"\\\\"\n}';
  expect((await send(whole)).result).toEqual({ text: '第一行\r\n\t"two"\\' });
  for (let length = 1; length < whole.length; length++) expect((await send(whole.slice(0, length))).ok).toBe(false);
});

const branches = {
  phone: object({ kind: { const: "phone" }, number: TEXT }, ["kind", "number"]),
  email: object({ kind: { enum: ["email"] }, address: TEXT }, ["kind", "address"]),
};
const byReference = Object.keys(branches).map((name) => ({ $ref: `#/$defs/${name}` }));

test.each([{ oneOf: Object.values(branches) }, { anyOf: [...byReference, { type: "null" }] }])(
  "a tagged union complains only of the branch that its tag names: %#",
  async (contact) => {
    const { send } = await withParameters({
      ...object({ contacts: { type: "array", items: contact } }),
      $defs: branches,
    });
    const pathsFor = async (...contacts) => (await send({ contacts })).error.details.map(({ path }) => path);
    expect(await pathsFor({ kind: "phone" }, { kind: "email" })).toEqual(["/contacts/0/number", "/contacts/1/address"]);
    expect(await pathsFor({ kind: "fax" })).toContain("/contacts/0/kind");
  },
);

test("Gemini's copy of an enum has no empty text", async () => {
  const { skills } = await withParameters(object({ kind: { enum: ["", "a"] }, only: { ...TEXT, enum: [""] } }));
  expect(skills.tools("gemini")[0].functionDeclarations[0].parameters.properties).toEqual({
    kind: { ...TEXT, enum: ["a"] },
    only: TEXT,
  });
});
