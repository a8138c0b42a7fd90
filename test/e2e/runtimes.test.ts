// Node's module hooks differ between release lines, so these run in processes of their own, on whichever Node runs the tests.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { BASE_ENV, CLI, cli, project, REPO, skill, spawnServer } from "../support/project.ts";

const STARTER_CALLS = {
  currency_convert: { amount: 1, from_currency: "CNY", to_currency: "USD" },
  text_stats: { text: "hi" },
  calculator: { expression: "6 * 7" },
  current_time: {},
  write_file: { path: "a.txt", content: "one" },
  edit_file: { path: "a.txt", old_string: "one", new_string: "two" },
  read_file: { path: "a.txt" },
  list_directory: {},
  glob: { pattern: "*.txt" },
  search_in_files: { pattern: "two" },
  read_image: { path: "a.gif" },
};

test("init and serve give a project in which every starter skill runs", async () => {
  const place = project(undefined, { "workspace/a.gif": "GIF89a" });
  await cli(["init", place.root]);
  const { call, names } = await spawnServer(place);
  expect((await names()).sort()).toEqual(Object.keys(STARTER_CALLS).sort());
  for (const [name, args] of Object.entries(STARTER_CALLS))
    expect((await call(name, args)).error, name).toBeUndefined();
});

test.each([
  ["alone", []],
  ["under tsx", ["--import", "tsx"]],
])("a handler imports CommonJS and ES modules, its own and installed ones, with Node %s", async (_, flags) => {
  const { registry } = project([skill("mixed", { entry: "a.ts" })], {
    "a.ts": `import own from "./own.cjs"; import plain from "./plain.js"; import old from "old"; import { name } from "new";
      export const run = () => [own.name, plain.name, old.name, name];`,
    "own.cjs": 'exports.name = require("./inner.cjs").name',
    "inner.cjs": 'exports.name = "own"',
    "plain.js": 'module.exports = { name: "plain" }',
    "node_modules/old/index.js": 'exports.name = "old"',
    "node_modules/new/package.json": { type: "module", exports: "./index.js" },
    "node_modules/new/index.js": 'export const name = "new"',
  });
  const args = [...flags, CLI, "call", "mixed", "--registry", registry];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: REPO, env: BASE_ENV });
  expect(JSON.parse(stdout).result).toEqual(["own", "plain", "old", "new"]);
});
