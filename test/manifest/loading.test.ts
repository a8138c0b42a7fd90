import { expect, test } from "vitest";
import { cli, open, project, skill } from "../support/project.ts";

const ok = { "ok.mjs": "export const run = () => 1" };
const problemsOf = (manifest, files = ok) =>
  open(project(manifest, files)).then(
    () => [],
    (error) => error.problems,
  );
const brief = (problems) => problems.map(({ line, column, message }) => `${line}:${column} ${message}`);

test("every problem is reported at once, with its location and a fix", async () => {
  const text = `{
  "skills": [
    { "name": "a", "description": "d", "entry": "ok.mjs", "timeoutms": 1 },
    { "name": "a", "description": "d", "entry": "ok.mjs" },
    { "name": "汇率", "description": "d", "entry": "ok.mjs" },
    { "name": "b", "description": "d", "entry": "gone.ts:run" },
    { "name": "c", "description": "d", "entry": "ok.mjs", "parameters": { "required": "x" } },
    { "name": "d" },,
  ]
}`;
  for (const saved of [text, `\ufeff${text.replaceAll("\n", "\r\n")}`]) {
    expect(brief(await problemsOf(saved))).toEqual([
      '3:59 "timeoutms" is not a known key. Did you mean "timeoutMs"?',
      expect.stringMatching(/^4:7 Duplicate name "a": .*skills.json:3 has it too/),
      expect.stringMatching(/^5:7 Illegal name "汇率"/),
      expect.stringMatching(/^6:40 Bad entry: there is no file/),
      expect.stringMatching(/^7:75 Bad schema: \/required expected an array, got "x"/),
      expect.stringMatching(/^8:5 "description" is required/),
      expect.stringMatching(/^8:5 Nothing says how this skill runs/),
      "8:21 Syntax error: Expected a value.",
    ]);
  }
});

test.each([
  ['{"skills"： []}', /U\+FF1A/],
  ['{"skills": [] # none\n}', /Begin a comment/],
  [Buffer.from('\ufeff{"skills":[]}', "utf16le"), /UTF-16/],
  [Buffer.from('{"skills":[]}', "utf16le"), /UTF-16/],
  ["", /Expected a value/],
  ["null", /expected an object/],
  ['{"skills":[null, 3], "include": [1], "scopes": {"a": null}, "clients": 1}', /expected an object/],
  [undefined, /no such file/],
])("a manifest of %s names its cause", async (text, cause) => {
  expect(brief(await problemsOf(text)).join()).toMatch(cause);
});

test("a skill that does not load is unavailable, and the others still work", async () => {
  const broken = {
    missing: { entry: "gone.ts:run" },
    syntax: { entry: "syntax.ts" },
    syntax_js: { entry: "syntax.mjs" },
    throws: { entry: "throws.mjs" },
    no_export: { entry: "ok.mjs:rum" },
    schema: { entry: "ok.mjs", parameters: { type: "objekt" } },
    ref: { entry: "ok.mjs", parameters: { $ref: "#/nowhere" } },
    async: { entry: "ok.mjs", parameters: { $async: true } },
  };
  const records = Object.entries(broken).map(([name, fields]) => skill(name, fields));
  const files = {
    ...ok,
    "syntax.ts": "\nlet = = 1",
    "syntax.mjs": "\n\nexport {{",
    "throws.mjs": "throw new Error('at import')",
  };
  const { skills } = await open(project([...records, skill("fine", { entry: "ok.mjs" })], files));
  for (const name of Object.keys(broken)) expect((await skills.call(name)).error.code, name).toBe("SKILL_UNAVAILABLE");
  expect((await skills.call("fine")).result).toBe(1);
  const problems = await skills.check();
  expect(problems.map((problem) => problem.skill)).toEqual(Object.keys(broken));
  expect(brief(problems).join()).toMatch(/syntax.ts:2:.*syntax.mjs:3:.*at import.*Did you mean "run"/);
});

test("a module is imported on first use, and disposed of at the end", async () => {
  const source = `import { appendFileSync } from "node:fs";
    const note = (text) => appendFileSync(new URL("notes", import.meta.url), text);
    note("import "); export const run = () => note("run "); export const dispose = () => note("dispose");`;
  const { skills, read } = await open(
    project([skill("a", { entry: "a.mjs" }), skill("b", { entry: "a.mjs" })], { "a.mjs": source, notes: "" }),
  );
  expect(read("notes")).toBe("");
  await Promise.all([skills.call("a"), skills.call("b")]);
  await skills.close();
  expect(read("notes")).toBe("import run run dispose");
});

test.each([[undefined], [{ type: "module" }], [{ type: "commonjs" }]])(
  "every form of entry loads, with a package.json of %o",
  async (packageJson) => {
    const entries = [
      "skills/typed.ts:run",
      "skills/typed:run",
      "skills.typed:run",
      "skills\\typed.ts",
      "skills/esm.js:run",
      "skills/common.cjs:run",
      "skills/技能 一.mts:运行",
      "pack:run",
      "skills/old.ts:run",
    ];
    const place = project(
      entries.map((entry, index) => skill(`s${index}`, { entry, examples: [{ args: {}, result: 42 }] })),
      {
        ...(packageJson && { "package.json": packageJson }),
        "tsconfig.json": { compilerOptions: { paths: { "@/*": ["./lib/*"] } } },
        "lib/half.ts": "export enum Half { Value = 21 }",
        "lib/index.ts": 'export { Half } from "./half.js"; export { default as data } from "./data.json"',
        "lib/data.json": { times: 2 },
        "skills/typed.ts":
          '\ufeffimport { Half, data } from "../lib";\r\nimport { SkillError } from "skill-dispatcher";\r\nawait SkillError;\r\nexport const run = (): number => Half.Value * data.times',
        "skills/esm.js": 'import { Half } from "@/half"; export const run = () => Half.Value * 2',
        "skills/common.cjs": 'const n = require("./n.cjs"); module.exports = { ...{ run: () => n } }',
        "skills/n.cjs": "module.exports = 42",
        "skills/old.ts": 'export const run = () => require(__dirname + "/n.cjs") as number',
        "skills/技能 一.mts": "export const 运行 = async () => 42",
        "node_modules/pack/package.json": { name: "pack", type: "module", exports: { import: "./main.js" } },
        "node_modules/pack/main.js": "export const run = () => 42",
      },
    );
    const { code, stdout, stderr } = await cli(["test", "--registry", place.registry]);
    expect(code, stdout).toBe(0);
    expect(stderr, stdout).toBe("9 examples, 0 failed.\n");
  },
);

test("stack lines match the TypeScript source", async () => {
  const source = "interface A {\n  a: 1;\n}\n\nexport function run(_: A) {\n  throw new Error('here');\n}";
  const place = project([skill("a", { entry: "a.ts" })], { "a.ts": source });
  expect((await cli(["call", "a"], { cwd: place.root })).stderr).toContain(`${place.path("a.ts")}:6:9`);
});
