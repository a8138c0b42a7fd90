import fc from "fast-check";
import { expect, test } from "vitest";
import { z } from "zod";
import { compilePattern } from "../../src/schema/pattern.ts";
import { object, open, project, skill } from "../support/project.ts";

const DRAFT_07 = "http://json-schema.org/draft-07/schema#";

async function echoing(...schemas) {
  const records = schemas.map((parameters, index) => skill(`s${index}`, { entry: "echo.mjs", parameters }));
  const { skills } = await open(project(records, { "echo.mjs": "export const run = (args) => args" }));
  return {
    skills,
    call: (args, index = 0) => skills.call(`s${index}`, args),
    repair: (args) => skills.call("s0", args, { repair: true }),
  };
}

test("each schema is read in its own dialect, even with a shared $id", async () => {
  const $id = "https://example.com/same";
  const { call } = await echoing(
    { $id, ...object({ pair: { prefixItems: [{ type: "string" }] } }) },
    { $id, $schema: DRAFT_07, ...object({ pair: { items: [{ type: "number" }] } }) },
    {
      $schema: "https://json-schema.org/draft/2020-12/schema",
      ...object({ pair: true }),
      unevaluatedProperties: false,
    },
  );
  expect((await call({ pair: ["a"] })).ok).toBe(true);
  expect((await call({ pair: [1] })).ok).toBe(false);
  expect((await call({ pair: ["a"] }, 1)).ok).toBe(false);
  expect((await call({ pair: [1] }, 1)).ok).toBe(true);
  expect((await call({ other: 1 }, 2)).error.details[0].path).toBe("/other");
});

test("schemas as zod and pydantic write them load, with warnings at most", async () => {
  const zod = z.toJSONSchema(
    z.object({
      id: z.nanoid().optional(),
      mail: z.email(),
      size: z.number().default(3),
      by: z.record(z.string(), z.int()).optional(),
    }),
  );
  const pydantic = {
    $defs: { Cat: object({ kind: { const: "cat" } }, ["kind"]) },
    ...object({
      pet: {
        discriminator: { propertyName: "kind", mapping: { cat: "#/$defs/Cat" } },
        oneOf: [{ $ref: "#/$defs/Cat" }],
      },
      file: { type: "string", format: "path", default: null, nullable: false },
      code: { type: "string", pattern: "(?i)^(?P<n>[a-z]+)\\Z", requried: true },
    }),
  };
  const { call, skills } = await echoing(zod, pydantic);
  expect((await call({ mail: "a@example.com" })).result).toEqual({ mail: "a@example.com", size: 3 });
  expect((await call({ mail: "nope" })).ok).toBe(false);
  expect((await call({ pet: { kind: "cat" }, code: "Ab" }, 1)).result).toEqual({ pet: { kind: "cat" }, code: "Ab" });
  const problems = await skills.check();
  expect(problems.filter(({ severity }) => severity === "error")).toEqual([]);
  expect(problems.map(({ message }) => message).join()).toMatch(/^This default fails.*Did you mean "required"/);
});

test("valid input reaches the handler unchanged, with or without repair", async () => {
  const { call, repair } = await echoing(
    object({
      value: { type: ["number", "null"] },
      text: { type: "string" },
      price: { multipleOf: 0.01 },
      constructor: { type: "string" },
      extra: {},
    }),
  );
  for (const args of [
    { value: null },
    { text: '{"a":1}' },
    { text: "007" },
    { price: 19.99 },
    { price: 123456789.99 },
  ]) {
    expect((await call(args)).result).toEqual(args);
    expect(await repair(args)).not.toHaveProperty("repairs");
  }
  for (const nothing of [undefined, null, ""]) expect((await call(nothing)).result).toEqual({});
  for (const args of [
    { price: 0.011 },
    { value: Infinity },
    { extra: NaN },
    [1],
    "text",
    JSON.parse('{"__proto__":{}}'),
  ]) {
    expect((await call(args)).error.code).toBe("INVALID_ARGS");
  }
  await fc.assert(
    fc.asyncProperty(fc.jsonValue({ maxDepth: 4 }), async (extra) => {
      fc.pre(!JSON.stringify(extra).includes("__proto__"));
      expect(JSON.stringify((await repair({ extra })).result)).toBe(JSON.stringify({ extra }));
    }),
    { seed: 1 },
  );
});

test("defaults never land in the caller's own object", async () => {
  const { call } = await echoing(object({ size: { default: 3 } }));
  const args = {};
  expect((await call(args)).result).toEqual({ size: 3 });
  expect(args).toEqual({});
});

test("violations name the path, what was expected and what came", async () => {
  const { call } = await echoing({
    ...object(
      {
        name: { type: "string" },
        unit: { enum: ["kg", "g"] },
        n: { anyOf: [{ type: "integer", minimum: 1 }, { type: "null" }] },
        rows: { items: object({ at: { format: "date" } }) },
        pin: { type: "string", minLength: 6, writeOnly: true },
      },
      ["name"],
    ),
    additionalProperties: false,
  });
  expect((await call({ nmae: 1, unit: "lb", n: "x", rows: [{ at: "soon" }], pin: "1234" })).error.details).toEqual([
    { path: "/name", message: "is required: expected a string, got nothing" },
    { path: "/nmae", message: 'is not a known key. Did you mean "name"?' },
    { path: "/unit", message: 'expected "kg" or "g", got "lb"' },
    { path: "/n", message: 'expected an integer or null, got "x"' },
    { path: "/rows/0/at", message: 'expected text in the format "date" (as in 2030-01-31), got "soon"' },
    { path: "/pin", message: "expected at least 6 characters, got a hidden value" },
  ]);
  expect((await call({ name: "a", n: 0 })).error.details).toEqual([
    { path: "/n", message: "expected a number >= 1, got 0" },
  ]);
});

test("repair fixes only invalid values with an unambiguous fix, and reports it", async () => {
  const { call, repair } = await echoing(
    object({
      n: { type: "number" },
      on: { type: "boolean" },
      text: { type: "string" },
      unit: { enum: ["USD", "mb", "MB"] },
      list: { type: "array", items: { type: "integer" } },
      tags: { type: "array" },
      box: object({ n: { type: "integer" } }),
    }),
  );
  const mended = await repair({
    n: "100",
    on: "True",
    text: "007",
    unit: "usd",
    list: '["1",2]',
    box: '{"n":"5"}',
    tags: null,
  });
  expect(mended.result).toEqual({ n: 100, on: true, text: "007", unit: "USD", list: [1, 2], box: { n: 5 } });
  expect(mended.repairs.map(({ path }) => path).sort()).toEqual([
    "/box",
    "/box/n",
    "/list",
    "/list/0",
    "/n",
    "/on",
    "/tags",
    "/unit",
  ]);
  expect((await repair(JSON.stringify('{"n":1}'))).result).toEqual({ n: 1 });
  expect((await repair('```json\n{"n":"1.50"}\n```')).result).toEqual({ n: 1.5 });
  for (const doubtful of [
    { n: "1,000" },
    { n: "007" },
    { n: "9007199254740993" },
    { on: "yes" },
    { unit: "Mb" },
    { text: 1.1 },
    { tags: "a, b" },
    '{"n":',
  ]) {
    expect((await repair(doubtful)).error.code, JSON.stringify(doubtful)).toBe("INVALID_ARGS");
  }
  expect((await call({ n: "100" })).ok).toBe(false);
});

test("inputs that would stall a naive validator are answered", async () => {
  const { call, skills } = await echoing(
    object({
      b: { pattern: "^(?=a)(a+)+$" },
      many: { items: { not: { pattern: "^(?=a)(a+)+$" } } },
      url: { format: "url" },
    }),
    // Beside a pattern that backtracks, these would have a time limit too.
    object({ a: { pattern: "^(a+)+$" }, set: { uniqueItems: true } }),
  );
  const text = `${"a".repeat(100_000)}!`;
  expect((await call({ a: text }, 1)).error.details[0].message).toContain("matching");
  expect((await call({ b: text })).error.message).toContain("time limit");
  expect((await call({ many: Array(50_000).fill(`${"a".repeat(18)}!`) })).error.message).toContain("time limit");
  expect((await call({ b: "aaa" })).ok).toBe(true);
  expect((await call({ set: Array.from({ length: 100_000 }, (_, id) => ({ id })) }, 1)).ok).toBe(true);
  expect(
    (
      await call(
        {
          set: [
            { a: 1, b: 2 },
            { b: 2, a: 1 },
          ],
        },
        1,
      )
    ).ok,
  ).toBe(false);
  expect((await call({ url: `http://${text} x` })).ok).toBe(false);
  expect((await skills.check()).filter(({ message }) => message.includes("backtracking"))).toHaveLength(2);
});

test("the linear engine agrees with JavaScript's", () => {
  const sources = [
    "^\\s+$",
    "^\\S+$",
    "^[\\s\\S]$",
    "^[^\\s]*$",
    "^.$",
    "^[\\u4e00-\\u9fa5]+$",
    "^\\p{Script=Han}",
    "^\\p{L}\\d?$",
    "a$",
    "^[[.]+$",
    "^[^]$",
    "\\bb",
    "\\ud83d\\ude00",
  ];
  const text = fc.string({
    unit: fc.constantFrom("a", "b", "1", " ", "\n", "\r", "\u3000", "\xa0", "中", "😀", "[", "."),
    maxLength: 3,
  });
  for (const source of sources) {
    const pattern = compilePattern(source);
    expect(pattern.linear, source).toBe(true);
    fc.assert(
      fc.property(text, (value) => pattern.test(value) === new RegExp(source, "u").test(value)),
      { seed: 2, numRuns: 300 },
    );
  }
});
