import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { cli, open, project } from "../support/project.ts";

const HANDLER = { "a.mjs": "export const run = (_, ctx) => ctx.config;" };
const manifest = (name, more = "") => `// The 12" model's skills
{ ${more}
  "skills": [ /* first */
    { "name": "${name}", "description": "d", "entry": "a.mjs", "config": ["http://a/*b*/,]", [1,],], }, // last
  ],
}`;
const CONFIG = ["http://a/*b*/,]", [1]];

test.each([
  ["LF", (text) => text],
  ["a byte-order mark and CRLF", (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`],
])("comments and trailing commas work in a manifest and its includes, with %s", async (_, saved) => {
  const files = { ...HANDLER, "b.json": saved(manifest("b")), "c.jsonc": saved(manifest("c")) };
  const place = project(saved(manifest("a", '"include": ["b.json", "*.jsonc",],')), files);
  const { skills } = await open(place);
  for (const name of ["a", "b", "c"]) expect((await skills.call(name)).result).toEqual(CONFIG);
  expect(await skills.check()).toEqual([]);
  expect((await cli(["types"], { cwd: place.root })).code).toBe(0);
  place.save(saved(manifest("edited")));
  await skills.reload();
  expect(skills.list()).toMatchObject([{ name: "edited" }]);
});

test("a large integer after a comment keeps its digits, and is reported once at its line", async () => {
  const text = manifest("a").replace("[1,]", "9007199254740993").replace("first", '" 9007199254740995');
  const { skills } = await open(project(text, HANDLER));
  expect((await skills.call("a")).result[1]).toBe("9007199254740993");
  expect(await skills.check()).toMatchObject([{ severity: "warning", line: 4 }]);
});

test.each([
  ["[1,]", "[1,,]", 4],
  ["[1,]", "[,]", 4],
  ['"d",', '"d"', 4],
  ["  ],\n}", "  ],\n} /* open", 6],
  ["  ],\n}", "  ],", 5],
])("a file with %j turned into %j is refused whole, with its line", async (from, to, line) => {
  const place = project({ include: ["b.json"] }, { ...HANDLER, "b.json": manifest("b").replace(from, to) });
  const { problems } = await open(place).catch((error) => error);
  expect(problems[0]).toMatchObject({ file: place.path("b.json"), line, message: expect.stringMatching(/^Syntax/) });
});

test("import --force keeps the names of a file with comments, and a copy of what it cannot carry over", async () => {
  const api = { openapi: "3.0.3", info: { title: "Shop" }, servers: [{ url: "http://127.0.0.1" }] };
  const place = project([], { "api.json": { ...api, paths: { "/orders": { get: { operationId: "orders" } } } } });
  const run = () => cli(["import", "openapi", "api.json", "--out", "shop.json", "--force"], { cwd: place.root });
  await run();
  await run();
  expect(existsSync(place.path("shop.json.bak"))).toBe(false);

  const edited = `// Renamed for the shop\n${place.read("shop.json").replace('"name": "orders"', '"name": "mine"')}`;
  place.write("shop.json", edited);
  expect((await run()).stderr).toMatch(/has comments.*shop\.json\.bak/);
  expect(JSON.parse(place.read("shop.json")).skills).toMatchObject([{ name: "mine" }]);

  place.write("shop.json", "{\n  oops }");
  expect((await run()).stderr).toMatch(/shop\.json:2:3: error: Syntax.*shop\.json\.2\.bak/s);
  expect([place.read("shop.json.bak"), place.read("shop.json.2.bak")]).toEqual([edited, "{\n  oops }"]);
});
