import { expect, test } from "vitest";
import { fillIn } from "../../src/core/values/form.ts";

/** The form's values, after exactly these answers. */
async function filled(properties, required, ...answers) {
  const questions = [];
  const ask = async (question) => answers[questions.push(question) - 1] ?? expect.fail(question.question);
  const values = await fillIn({ message: "Which?", schema: { type: "object", properties, required } }, ask);
  expect(questions).toHaveLength(answers.length);
  return { values, questions };
}

const TITLED = [
  { const: "bj", title: "北京" },
  { const: "sh", title: "上海, 浦东" },
];

test.each([
  [{ type: "string" }, ["007"], "007"],
  [{ type: "string" }, ['{"other":1}'], '{"other":1}'],
  [{ type: "string", format: "email" }, ["nobody", "a@example.com"], "a@example.com"],
  [{ type: "number" }, ["", "0x10", "1,000", " ．５ "], 0.5],
  [{ type: "integer" }, ["1.5", "12345678901234567890", "(skip)", "-3"], -3],
  [{ type: "boolean" }, ["perhaps", "不"], false],
  [{ type: "string", oneOf: TITLED }, ["广州", "北京"], "bj"],
  [{ type: "string", enum: ["s", "l"], enumNames: ["Small", "Large"] }, ["l"], "l"],
  [{ type: "array", items: { anyOf: TITLED } }, ["北京，sh"], ["bj", "sh"]],
  [{ type: "array", items: { anyOf: TITLED } }, ["上海, 浦东"], ["sh"]],
])("a field of %j is asked until the last of %j", async (field, answers, expected) => {
  expect((await filled({ value: field }, ["value"], ...answers)).values).toEqual({ value: expected });
});

const ORDER = {
  item: { type: "string", title: "Item" },
  count: { type: "integer", default: 1 },
  note: { type: "string" },
};

test("a field that is skipped has its default, or is left out", async () => {
  const { values, questions } = await filled(ORDER, ["item"], "茶", "(skip)", "");
  expect(values).toStrictEqual({ item: "茶", count: 1 });
  expect(questions.map(({ question }) => question)).toEqual([
    "Which?\n\nItem (1/3)",
    "Which?\n\ncount (2/3)\nIf you skip it: 1",
    "Which?\n\nnote (3/3)",
  ]);
});

test("after a whole form, only what is missing or wrong is asked", async () => {
  const { values } = await filled(ORDER, ["item"], '{"count":"many","note":"快"}', "茶", "2");
  expect(values).toEqual({ item: "茶", count: 2, note: "快" });
});

test.each([
  [ORDER, ["茶", "(decline)"], null],
  [{}, ["maybe", "No"], null],
  [{}, ["是"], {}],
])("the form %j with the answers %j gives %j", async (properties, answers, expected) => {
  expect((await filled(properties, [], ...answers)).values).toEqual(expected);
});

test.each([{ nested: { type: "object" } }, Object.fromEntries(Array.from({ length: 101 }, (_, index) => [index, {}]))])(
  "a form that is nested or too long is refused before anyone is asked",
  async (properties) => {
    await expect(filled(properties, [])).rejects.toThrow("A person cannot be asked to fill in this form");
  },
);
