import SwaggerParser from "@apidevtools/swagger-parser";
import { Ajv2020 } from "ajv/dist/2020.js";
import fc from "fast-check";
import { expect, test } from "vitest";
import { walkSchema } from "../../src/schema/walk.ts";
import { object, open, project, serve, serveStarter, skill } from "../support/project.ts";

const key = fc.constantFrom(
  "a",
  "type",
  "properties",
  "$ref",
  "items",
  "default",
  "const",
  "名字",
  "a/b",
  "constructor",
);
const { value: schemaOf } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(
      true,
      {},
      { type: "array" },
      { type: "object" },
      { type: ["string", "number", "null"] },
      { const: 1 },
      { enum: ["a", null] },
      { $ref: "#" },
      { $ref: "#/$defs/node" },
    ),
    fc.dictionary(key, tie("value"), { noNullPrototype: true }).map((properties) => object(properties)),
    fc
      .array(tie("value"), { minLength: 1, maxLength: 2 })
      .chain((parts) => fc.constantFrom({ oneOf: parts }, { anyOf: parts }, { type: "array", prefixItems: parts })),
  ),
}));

test("no export loses or renames a parameter, and each is what its provider takes", async () => {
  const { skills } = await open(project([]));
  const properties = fc.dictionary(key, schemaOf, { minKeys: 1, noNullPrototype: true });
  const property = fc.property(
    properties,
    properties,
    fc.constantFrom("anyOf", "allOf", "oneOf"),
    (own, branch, combinator) => {
      const parameters = {
        ...object(own),
        [combinator]: [object(branch)],
        $defs: { node: object({ next: { $ref: "#/$defs/node" } }) },
      };
      const remove = skills.register(skill("it", { parameters, run() {} }));
      const first = (format) => skills.tools(format)[0];
      const gemini = first("gemini").functionDeclarations[0].parameters;
      for (const copy of [
        first("openai").function.parameters,
        first("openai-responses").parameters,
        first("anthropic").input_schema,
        gemini,
      ]) {
        expect(Object.keys(copy.properties).sort()).toEqual(Object.keys({ ...own, ...branch }).sort());
        expect(copy).not.toHaveProperty(combinator);
        walkSchema(copy, (node) =>
          expect({ ref: node.$ref, lacksItems: node.type === "array" && !node.items }).toEqual({ lacksItems: false }),
        );
      }
      walkSchema(gemini, (node) =>
        expect({ hasUnion: Array.isArray(node.type), oneOf: node.oneOf, const: node.const }).toEqual({
          hasUnion: false,
        }),
      );
      const { inputSchema } = first("mcp");
      expect(Object.keys(inputSchema.properties).sort()).toEqual(Object.keys({ ...own, ...branch }).sort());
      expect(inputSchema).not.toHaveProperty(combinator);
      expect(skills.get("it").parameters).toEqual(parameters);
      remove();
    },
  );
  fc.assert(property, { seed: 3, numRuns: 60 });
});

test("check warns where a provider would lose or refuse something", async () => {
  const record = {
    name: "1st",
    description: "x".repeat(1025),
    entry: "a.mjs",
    parameters: { ...object({ 名: { multipleOf: 2 } }), not: { required: ["x"] } },
  };
  const { skills, get } = await serve(project([record], { "a.mjs": "export const run = () => 1" }));
  expect((await skills.check()).map(({ message }) => message).join()).toMatch(
    /Gemini refuses a name.*1,024.*"not" at the root.*"multipleOf".*Anthropic/,
  );
  expect((await get("/tools?format=gemini")).body.tools).toEqual(skills.tools("gemini"));
  expect((await get("/tools?format=constructor")).status).toBe(400);
});

test("/openapi.json is valid, and its schemas validate calls as the service does", async () => {
  const { get, skills, call, request } = await serveStarter();
  const tree = {
    $schema: "http://json-schema.org/draft-07/schema#",
    $id: "urn:example:tree",
    ...object({ pair: { items: [{ $ref: "#/definitions/n" }] }, next: { $ref: "#" } }),
    definitions: { n: { type: "number" } },
  };
  skills.register(skill("route", { parameters: tree, run: () => 1 }));
  const { body } = await get("/openapi.json");
  await SwaggerParser.validate(structuredClone(body));
  const ajv = new Ajv2020({ strict: false, validateFormats: false }).addSchema(body, "api");
  for (const args of [{ next: { pair: [1] } }, { next: { pair: ["1"] } }]) {
    const outcome = await call("route", args);
    expect(ajv.validate("api#/components/schemas/route.args", args)).toEqual(outcome.ok);
    expect(ajv.validate("api#/components/schemas/Result", outcome)).toBe(true);
  }
  for (const [path, item] of Object.entries(body.paths).filter(([name]) => name !== "/events")) {
    for (const method of Object.keys(item))
      expect((await request(method.toUpperCase(), path)).text, path).not.toContain("There is no route");
  }
});
