import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { ReplyAssembler } from "../../src/llm/reply-assembler.ts";
import { BadReply } from "../../src/llm/types.ts";
import { resolveEntry } from "../../src/modules/resolve-entry.ts";
import { repair } from "../../src/schema/repair.ts";
import { Validator } from "../../src/schema/validator.ts";
import { parseTemplate } from "../../src/templates/template.ts";
import { says, scriptedModel } from "../support/endpoints.ts";
import { object, open, project, STARTER, serveStarter, skill } from "../support/project.ts";

const made = (...pieces) => fc.string({ unit: fc.constantFrom(...pieces) });
const junk = fc.oneof(
  fc.jsonValue({ maxDepth: 2 }),
  made("{{", "}}", "..", "/", "\0", "*", "__proto__", "\ud83d", "args.a", "a"),
);

const placesIn = (value, path = []) =>
  typeof value === "object" && value
    ? Object.entries(value).flatMap(([key, item]) => [[...path, key], ...placesIn(item, [...path, key])])
    : [];

test("a manifest with any value anywhere loads, or is refused with places", async () => {
  const parameters = object({ a: { type: "string", pattern: "a", default: "a" } });
  const base = {
    include: ["none/*.json"],
    overrides: {},
    skills: [
      skill("h", {
        parameters,
        aliases: ["x"],
        version: "1.0.0",
        requires: { env: [] },
        http: { url: "https://example.com/{{args.a}}", headers: { a: "b" } },
      }),
      skill("c", { command: { argv: ["x", ["y"]] }, uses: ["h"], examples: [{ args: {} }] }),
      skill("s", { steps: [{ id: "a", skill: "h", args: {} }], result: "{{steps.a}}" }),
      skill("e", { entry: "gone.ts:run", returns: {} }),
    ],
    scopes: { a: { allow: ["h"], skills: [] } },
    clients: [{ name: "a", keyEnv: "A", scope: "a" }],
  };
  const place = project(base);
  const property = fc.asyncProperty(fc.constantFrom(...placesIn(base)), junk, async (path, value) => {
    // As a glob, an absolute path would read the whole machine.
    fc.pre(path[0] !== "include" || !/\/|\.\./.test(JSON.stringify(value)));
    const manifest = structuredClone(base);
    path.slice(0, -1).reduce((node, key) => node[key], manifest)[path.at(-1)] = value;
    place.save(manifest);
    const problems = await open(place, {}, { watch: false }).then(
      ({ skills }) => skills.check().finally(() => skills.close()),
      (error) => error.problems ?? Promise.reject(error),
    );
    for (const { line, message } of problems) {
      expect(line > 0, message).toBe(true);
      expect(/Cannot read prop|is not a function|is not iterable/.test(message), message).toBe(false);
    }
  });
  await fc.assert(property, { seed: 7, numRuns: 500 });
}, 60_000);

test("a manifest that is cut or garbled anywhere is refused with a line", async () => {
  const [text, place] = [readFileSync(STARTER, "utf8").replace(/"include": .*\n/, ""), project([])];
  const property = fc.asyncProperty(
    fc.nat(text.length - 3),
    fc.constantFrom("", "“", "}", ",", "\\"),
    async (at, piece) => {
      place.save(text.slice(0, at) + piece);
      await expect(open(place)).rejects.toMatchObject({ message: expect.stringMatching(/skills.json:\d+:\d+: error/) });
    },
  );
  await fc.assert(property, { seed: 8, numRuns: 100 });
});

test("entries and templates parse, or fail as bad syntax", () => {
  const { root } = project([]);
  fc.assert(
    fc.property(
      made("a", ".", "/", "\\", ":", "\0", "%", "#", "@", "中", ".ts"),
      (entry) => resolveEntry(entry, root).functionName.length > 0,
    ),
    { seed: 9, numRuns: 300 },
  );
  const property = fc.property(
    made("{{", "}}", "{", "}", "'", '"', "`", "\\", "args.a", "$", "[", "]", " "),
    (text) => {
      try {
        expect(
          parseTemplate(text)
            .map((part) => (typeof part === "string" ? part : `{{${part.source}}}`))
            .join(""),
        ).toBe(text);
      } catch (error) {
        expect(error).toBeInstanceOf(SyntaxError);
      }
    },
  );
  fc.assert(property, { seed: 10, numRuns: 1000 });
});

test("repair gives valid arguments or nothing, and leaves the original alone", () => {
  const validator = new Validator(
    object({
      a: { type: "integer" },
      b: { type: "array", items: object({ a: { enum: [1, "X"] } }) },
      c: { anyOf: [{ type: "boolean" }, { type: "array" }] },
    }),
  );
  const near = fc.oneof(junk, fc.constantFrom("1", "true", '[{"a":"x"}]', { a: "1" }, null));
  const property = fc.property(fc.record({ a: near, b: near, c: near }, { requiredKeys: [] }), (args) => {
    const before = JSON.stringify(args);
    const repaired = repair(args, validator);
    expect(repaired && validator.errors(repaired.args)).toBe(undefined);
    expect(JSON.stringify(args)).toEqual(before);
  });
  fc.assert(property, { seed: 11, numRuns: 1000 });
});

test("any chunks give a usable reply or a named fault", () => {
  const or = (arbitrary) => fc.oneof({ arbitrary, weight: 5 }, junk);
  const call = or(
    fc.record({ index: or(fc.nat(1)), id: junk, function: or(fc.record({ name: junk, arguments: junk })) }),
  );
  const chunk = or(
    fc.record({
      usage: junk,
      choices: or(
        fc.array(
          fc.record({ finish_reason: junk, delta: or(fc.record({ content: junk, tool_calls: or(fc.array(call)) })) }),
        ),
      ),
    }),
  );
  const property = fc.property(fc.array(chunk), (chunks) => {
    const assembler = new ReplyAssembler();
    try {
      for (const each of chunks) assembler.add(each);
      const { calls = [] } = assembler.finish().message;
      expect(new Set(calls.map(({ id }) => id)).size).toBe(calls.length);
    } catch (error) {
      expect(error).toBeInstanceOf(BadReply);
    }
  });
  fc.assert(property, { seed: 12, numRuns: 200 });
});

function valuesFor(document, schema = {}) {
  const { $ref, type, properties, items } = schema;
  if ($ref) return valuesFor(document, document.components.schemas[$ref.split("/").at(-1)]);
  const fields =
    properties && Object.entries(properties).map(([name, property]) => [name, valuesFor(document, property)]);
  const fitting = schema.enum
    ? fc.constantFrom(...schema.enum)
    : fields
      ? fc.record(Object.fromEntries(fields), { requiredKeys: schema.required ?? [] })
      : {
          array: items && fc.array(valuesFor(document, items), { maxLength: 3 }),
          string: fc.string({ unit: "binary" }),
          integer: fc.integer({ min: -1, max: 9 }),
          number: fc.double(),
          boolean: fc.boolean(),
        }[type];
  return fitting ? fc.oneof({ arbitrary: fitting, weight: 5 }, junk) : junk;
}

test("requests generated from /openapi.json get no 500", async () => {
  const { get, request } = await serveStarter((await scriptedModel(says("ok"))).env);
  const document = (await get("/openapi.json")).body;
  for (const [template, item] of Object.entries(document.paths).filter(([path]) => path !== "/events")) {
    for (const [method, { parameters, requestBody }] of Object.entries(item)) {
      const inUrl = Object.fromEntries(
        parameters
          .filter((parameter) => parameter.in !== "header")
          .map(({ name, schema }) => [name, valuesFor(document, schema)]),
      );
      const body = requestBody
        ? valuesFor(document, requestBody.content["application/json"].schema)
        : fc.constant(undefined);
      const property = fc.asyncProperty(fc.record(inUrl, { requiredKeys: [] }), body, async (values, json) => {
        const texts = Object.fromEntries(
          Object.entries(values).map(([name, value]) => [
            name,
            (typeof value === "string" ? value : JSON.stringify(value)).toWellFormed(),
          ]),
        );
        const path = template.replace(/\{(\w+)\}/, (_, name) => encodeURIComponent(texts[name]));
        const { status, text } = await request(
          method.toUpperCase(),
          `${path}?${new URLSearchParams(texts)}`,
          JSON.stringify(json),
        );
        expect(status, `${method} ${path} ${text}`).toBeLessThan(500);
      });
      await fc.assert(property, { seed: 13, numRuns: 40 });
    }
  }
}, 60_000);
