import { mkdirSync, symlinkSync } from "node:fs";
import { project, skill } from "../support/project.ts";

const tsconfig = (compilerOptions) => ({ "tsconfig.json": { compilerOptions } });
const giving = (head, value = "value") => `${head}\nexport const run = () => ${value};`;
const VALUE = "export const value: number = 7;";
const linked = (fields) => ({
  "packages/lib/package.json": { name: "lib", type: "module", ...fields },
  "packages/lib/src/a.ts": VALUE,
  "main.ts": giving('import { value } from "lib";'),
});

/** The files of each case, whose `main.ts` has a `run`. */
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

/** What `run` gives where that is not the 7 of `VALUE`. like-tsx.full.test.ts checks these against tsx itself. */
const RESULTS = {
  "legacy decorators": [
    ["m", "number"],
    ["m", "object"],
  ],
  "standard decorators": "method",
  "fields that are only declared": 1,
  JSX: ["b", { id: "1" }, "你好"],
  "enums and namespaces": 3,
};

export const cases = Object.entries(CASES).map(([name, files]) => [name, files, RESULTS[name] ?? 7]);

export function projectOf(files) {
  const place = project([skill("main", { entry: "main.ts" })], files);
  mkdirSync(place.path("node_modules"));
  symlinkSync(place.path("packages/lib"), place.path("node_modules/lib"));
  return place;
}
