import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { ReplyAssembler } from "../../src/llm/reply-assembler.ts";
import { BadReply } from "../../src/llm/types.ts";
import { resolveEntry } from "../../src/modules/resolve-entry.ts";
import { repair } from "../../src/schema/repair.ts";
import { Validator } from "../../src/schema/validator.ts";
import { parseTemplate } from "../../src/templates/template.ts";
import { object, open, project, STARTER } from "../support/project.ts";
import { junk, made } from "./junk.ts";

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

test("any stream chunks give a usable reply or a named error", () => {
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
