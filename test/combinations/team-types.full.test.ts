import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cli, object, project, REPO, skill } from "../support/project.ts";
import { echo, TEXT } from "./team.ts";

const compilerOptions = { strict: true, noEmit: true, module: "nodenext", lib: ["es2023"], types: [] };
const mcpServers = { crm: { command: "none", disabled: true } };

/** The compiler's errors, where a caller sends `args` to the skill `name`. */
async function errorsOf(manifest, name, args, files = {}) {
  const { root } = project(manifest, {
    "tsconfig.json": { compilerOptions },
    "node_modules/skill-dispatcher/index.d.ts": "export interface Skills {}",
    "main.ts": `import type { Skills } from "skill-dispatcher";
export const args: Skills["${name}"]["args"] = ${JSON.stringify(args)};`,
    ...files,
  });
  expect(await cli(["types"], { cwd: root })).toMatchObject({ code: 0 });
  const tsc = join(REPO, "node_modules/typescript/bin/tsc");
  return spawnSync(process.execPath, [tsc], { cwd: root, encoding: "utf8" }).stdout;
}

test("the types compile where a skill's name begins with a mounted server's prefix", async () => {
  expect(await errorsOf({ mcpServers, skills: [echo("crm_summary")] }, "crm_summary", {})).toBe("");
});

test("a mounted tool that an override has renamed can be called", async () => {
  const manifest = { mcpServers, overrides: { crm_find: { name: "lookup" } }, skills: [echo("hold")] };
  expect(await errorsOf(manifest, "lookup", { id: 1 })).toBe("");
});

test("a pack's code can call a version by its old name", async () => {
  const versions = ["1.0.0", "2.0.0"].map((version) => echo("find", { version }));
  const pack = { skills: [...versions, skill("start", { entry: "start.mjs", uses: ["find@1.0.0"] })] };
  const manifest = { include: [{ from: "pack.json", prefix: "eu_" }] };
  expect(await errorsOf(manifest, "find@1.0.0", {}, { "pack.json": pack })).toBe("");
});

test("a required argument that has a default may be left out, as it may in a call", async () => {
  const parameters = object({ size: { ...TEXT, default: "small" } }, ["size"]);
  expect(await errorsOf([echo("hold", { parameters })], "hold", {})).toBe("");
});
