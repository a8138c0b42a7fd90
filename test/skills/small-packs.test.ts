import { readdirSync } from "node:fs";
import { join } from "node:path";
import { applyPatch } from "diff";
import { expect, test } from "vitest";
import { open, REPO, skill } from "../support/project.ts";
import { withPacks } from "./pack-project.ts";

test("all the packs load together, and the released ones have gained no names", async () => {
  const names = readdirSync(join(REPO, "registry")).flatMap((file) => /^(?!skills)(\w+)\.json$/.exec(file)?.[1] ?? []);
  const problems = await (await open(withPacks(names))).skills.check();
  expect(problems.filter(({ message }) => !message.startsWith("Left out"))).toEqual([]);
  expect((await open(withPacks(["files", "shell", "terminal", "agent"]))).skills.list()).toHaveLength(20);
});

test.each([
  ["a\nb\n", 1, "x", "a\nx\nb\n"],
  ["\ufeffa\r\nb\r\n", 0, "x\ny\n", "\ufeffx\r\ny\r\na\r\nb\r\n"],
  ["a\r\nb", 2, "新", "a\r\nb\r\n新"],
  ["", 0, "x", "x\n"],
])("insert_in_file into %j after line %i", async (original, line, text, expected) => {
  const { skills, read } = await open(withPacks(["editor"], {}, { "workspace/a": original }));
  const { diff } = (await skills.call("insert_in_file", { path: "a", line, text })).result;
  expect(read("workspace/a")).toBe(expected);
  expect(applyPatch(original, diff)).toBe(expected);
});

test("insert_in_file is confined, and refuses a line past the end", async () => {
  const { skills } = await open(withPacks(["editor"], {}, { "workspace/a": "a\n", outside: "" }));
  const insert = async (path, line) => (await skills.call("insert_in_file", { path, line, text: "x" })).error.message;
  expect(await insert("../outside", 0)).toContain("outside the workspace");
  expect(await insert("a", 2)).toContain("has 1 lines");
});

test("skill gives a visible skill's instructions, schema and examples", async () => {
  const markdown = `---\nname: refunds\ndescription: How to refund\n---\n${"先核对订单。\n".repeat(1500)}THE END`;
  const include = ["skill-dispatcher/registry/catalog.json", "guides/*/SKILL.md"];
  const { skills } = await open(withPacks([], { include }, { "guides/refunds/SKILL.md": markdown }));
  skills.register(skill("ping", { examples: [{ args: {}, result: "pong" }], config: "private", run: () => "pong" }));
  const read = async (args, scope = skills) =>
    scope.call("skill", args).then(({ result, error }) => result ?? error.message);
  expect(await read({ name: "ping" })).toMatch(/^# ping.*## Parameters.*## Examples.*pong/s);
  const offset = Number(/offset (\d+)/.exec(await read({ name: "refunds" }))[1]);
  expect(await read({ name: "refunds", offset })).toContain("THE END");
  const scope = skills.scope();
  scope.restrict({ deny: ["refunds"] });
  expect(await read({ name: "refunds" }, scope)).toBe('There is no skill "refunds".');
});
