import { expect, test } from "vitest";
import { eventually, open, project, skill } from "../support/project.ts";

const files = {
  tries: "",
  "database.mjs": `import { appendFileSync, existsSync } from "node:fs";
    appendFileSync(new URL("tries", import.meta.url), ".");
    if (!existsSync(new URL("state/up", import.meta.url))) throw new Error("The database is down.");`,
  "counter.mjs": "export const counter = { count: 0 }",
  "count.mjs": 'import { counter } from "./counter.mjs"; export const run = () => ++counter.count',
  "a.mjs": 'import { counter } from "./counter.mjs"; import "./database.mjs"; export const run = () => counter.count',
};
const count = skill("count", { entry: "count.mjs" });

test.each(["inline", "worker"])("an import that failed %s is retried, but not for every call", async (isolation) => {
  const { skills, write, read } = await open(project([skill("a", { entry: "a.mjs", isolation })], files));
  let calls = 0;
  for (; calls < 50; calls++) expect((await skills.call("a")).error.code).toBe("SKILL_UNAVAILABLE");
  expect(read("tries").length).toBeLessThan(5);
  write("state/up", "");
  await eventually(async () => expect((await skills.call("a")).ok).toBe(true));
  expect(await skills.check()).toEqual([]);
});

test("retrying an import keeps the state of the modules that did load", async () => {
  const { skills, write } = await open(project([count, skill("a", { entry: "a.mjs" })], files));
  await skills.call("count");
  await skills.call("a");
  write("state/up", "");
  await eventually(async () => expect((await skills.call("a")).result).toBe(1));
});

test("a file that holds its own record appears once it imports", async () => {
  const own = 'import "./database.mjs"; export default { name: "own", description: "Own", run: () => 1 }';
  const place = project({ include: ["own.skill.mjs"], skills: [] }, { ...files, "own.skill.mjs": own });
  const { skills, write } = await open(place, {}, { watch: false });
  expect(skills.list()).toEqual([]);
  write("state/up", "");
  await eventually(async () => expect((await skills.call("own")).result).toBe(1));
});

test("an edit that failed to import takes over once it imports", async () => {
  const { skills, write, save } = await open(project([count], files), {}, { watch: false });
  await skills.call("count");
  save([{ ...count, entry: "a.mjs", description: "Edited" }]);
  await skills.reload();
  expect(skills.get("count").description).toBe(count.description);
  write("state/up", "");
  await eventually(() => expect(skills.get("count").description).toBe("Edited"));
});
