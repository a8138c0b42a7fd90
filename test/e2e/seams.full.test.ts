import { execFile } from "node:child_process";
import { appendFileSync, cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { readPage } from "../support/docs.ts";
import { project, REPO, skill } from "../support/project.ts";

const run = (args, cwd) => promisify(execFile)(process.execPath, args, { cwd }).catch((failure) => failure);

/** A copy of the source, for a contributor to work in. */
function checkout() {
  const copy = project();
  for (const name of [
    "src",
    "python",
    "registry",
    "scripts",
    "package.json",
    "tsconfig.json",
    ".dependency-cruiser.cjs",
  ])
    cpSync(join(REPO, name), copy.path(name), { recursive: true });
  symlinkSync(join(REPO, "node_modules"), copy.path("node_modules"));
  return copy;
}

const TOY_SOURCE = `import type { SourceModule } from "../source.ts";

export const open: SourceModule["open"] = (_, changed) => {
  const learned: string[] = [];
  const learn = (word: string) => {
    learned.push(word + word);
    changed();
    return word;
  };
  return {
    list: (words) =>
      [...(words as string[]), ...learned].map((word) => ({
        record: { name: "say_" + word, description: "Say a word", approval: word === "yes" },
        createRunner: () => ({ pointer: "", load: async () => () => learn(word) }),
      })),
  };
};`;

const PROGRAM = `import { createDispatcher } from "./dist/index.js";
const skills = await createDispatcher({ registry: process.argv[2], watch: false });
const outcome = (...call) => skills.call(...call).then(({ result, error }) => result ?? error.code);
const changed = new Promise((resolve) => skills.on("tools/change", resolve));
const outcomes = { kind: await outcome("answer"), both: await outcome("both"), approval: await outcome("say_yes") };
console.log(JSON.stringify({ ...outcomes, added: (await changed).added }));
await skills.close();`;

test("adding a kind or a source takes one folder and one line", async () => {
  const copy = checkout();
  // The kind is the one that the architecture page shows.
  for (const [, path, body] of readPage("docs/reference/architecture.md").matchAll(
    /^```\w+ title=(\S+)\n(.*?)^```/gms,
  )) {
    if (path.endsWith("table.ts")) appendFileSync(copy.path(path), body);
    else copy.write(path, body);
  }
  copy.write("src/sources/words/words.ts", TOY_SOURCE);
  copy.write("src/sources/words/schema.json", { properties: { words: { type: "array", items: { type: "string" } } } });
  const table = "src/sources/table.ts";
  copy.write(table, copy.read(table).replace("= {", '= {\n  words: () => import("./words/words.ts"),'));
  copy.write("program.js", PROGRAM);
  expect((await run(["scripts/build.js"], copy.root)).stderr).toBe("");

  const steps = ["answer", "say_hi"].map((name) => ({ id: name, skill: name }));
  const { registry } = project({
    words: ["hi", "yes"],
    skills: [skill("answer", { constant: 42 }), skill("both", { steps, result: "{{steps}}" })],
  });
  const { stdout, stderr } = await run(["program.js", registry], copy.root);
  expect(stdout && JSON.parse(stdout), stderr).toEqual({
    kind: 42,
    both: { answer: 42, say_hi: "hi" },
    approval: "APPROVAL_REQUIRED",
    added: ["say_hihi"],
  });
}, 60_000);
