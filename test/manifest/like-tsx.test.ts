import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { cli, project, REPO, skill } from "../support/project.ts";

const TSX = pathToFileURL(join(REPO, "node_modules/tsx/dist/loader.mjs")).href;
const tsconfig = (compilerOptions) => ({ "tsconfig.json": { compilerOptions } });
const giving = (head, value = "value") => `${head}\nexport const run = () => ${value};`;
const VALUE = "export const value: number = 7;";
const linked = (fields) => ({
  "packages/lib/package.json": { name: "lib", type: "module", ...fields },
  "packages/lib/src/a.ts": VALUE,
  "main.ts": giving('import { value } from "lib";'),
});

const CASES = {
  "legacy decorators": {
    "base.json": { compilerOptions: { experimentalDecorators: true } },
    "tsconfig.json": '\ufeff{ "extends": "./base.json", // 注释\r\n}',
    "main.ts": giving(
      `const value: unknown[] = [];
       const note = (_: object, key: string, index?: unknown) => void value.push([key, typeof index]);
       class A { @note m(@note x: number) {} }`,
    ),
  },
  "standard decorators": {
    "main.ts": giving("let value; const note = (_, { kind }) => void (value = kind); class A { @note m() {} }"),
  },
  "fields that are only declared": {
    ...tsconfig({ useDefineForClassFields: false }),
    "main.ts": giving("class A { x = 1 } class B extends A { x!: number }", "new B().x ?? null"),
  },
  "a linked package that exports a.js for a.ts": linked({ exports: { ".": "./src/a.js" } }),
  "a linked package whose main is TypeScript": linked({ main: "src/a.ts" }),
  "a subpath import": {
    "package.json": { type: "module", imports: { "#lib/*": "./lib/*.js" } },
    "lib/a.ts": VALUE,
    "main.ts": giving('import { value } from "#lib/a";'),
  },
  JSX: {
    ...tsconfig({ jsx: "react", jsxFactory: "h" }),
    "view.tsx": 'const h = (...parts: unknown[]) => parts; export const value = <b id="1">你好</b>;',
    "main.ts": giving('import { value } from "./view.js";'),
  },
  "require of TypeScript": { "a.ts": VALUE, "main.ts": giving('const { value } = require("./a");') },
  "import = require": { "a.ts": VALUE, "main.ts": giving('import a = require("./a.js");', "a.value") },
  "a .cts file": {
    "a.cts": "const value: number = 7; export = { value };",
    "main.ts": giving('import a from "./a.cjs";', "a.value"),
  },
  "module.exports in TypeScript": { "main.ts": "const value: number = 7; module.exports = { run: () => value };" },
  "an interface that is re-exported": {
    "a.ts": `export interface Shape {}\n${VALUE}`,
    "index.ts": 'export { Shape, value } from "./a";',
    "main.ts": giving('import { value } from "./index";'),
  },
  "enums and namespaces": { "main.ts": giving("const enum E { A = 3 } namespace N { export const x = E.A }", "N.x") },
  "a name from JSON": { "a.json": { value: 7 }, "main.ts": giving('import { value } from "./a.json";') },
  baseUrl: {
    ...tsconfig({ baseUrl: "src" }),
    "src/lib/a.ts": VALUE,
    "main.ts": giving('import { value } from "lib/a";'),
  },
};

test.each(Object.entries(CASES))("code with %s gives what it gives under tsx", async (_, files) => {
  const driver = 'import * as m from "./main.ts"; console.log(JSON.stringify((m.run ?? m.default.run)()));';
  const place = project([skill("main", { entry: "main.ts" })], { ...files, "driver.mts": driver });
  mkdirSync(place.path("node_modules"));
  symlinkSync(place.path("packages/lib"), place.path("node_modules/lib"));
  const expected = execFileSync(process.execPath, ["--import", TSX, "driver.mts"], {
    cwd: place.root,
    encoding: "utf8",
  });
  const { stdout, stderr } = await cli(["call", "main"], { cwd: place.root });
  expect(JSON.parse(stdout).result, stderr).toEqual(JSON.parse(expected));
});
