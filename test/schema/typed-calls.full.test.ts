import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cli, object, project, REPO, skill } from "../support/project.ts";

const TSC = join(REPO, "node_modules/typescript/bin/tsc");
const order = (version, more) =>
  skill("find_order", {
    entry: "a.mjs",
    version,
    aliases: ["order"],
    parameters: object(
      { id: { type: "integer" }, limit: { type: "integer", default: 5 }, tenant: { type: "string" } },
      ["id", "tenant"],
    ),
    bind: { tenant: "{{caller.claims.org}}" },
    returns: object({ total: { type: "number" } }, ["total"]),
    ...more,
  });
const MANIFEST = {
  include: [
    { from: "skill-dispatcher/registry/files.json", prefix: "ws_" },
    { from: "pack.json", prefix: "p_" },
  ],
  mcpServers: { crm: { command: "none", disabled: true } },
  skills: [
    order("2.0.0"),
    order("1.0.0", { returns: { type: "string" } }),
    skill("ping", { entry: "a.mjs" }),
    skill("hold", { entry: "a.mjs", internal: true, returns: { type: "boolean" } }),
    skill("off", { entry: "a.mjs", enabled: false }),
  ],
};

const PROGRAM = `import { createDispatcher, type Json, type SkillContext } from "skill-dispatcher";
const skills = await createDispatcher();
const found = await skills.call("find_order", { id: 1 }, { idempotencyKey: "k" });
export const total: number = found.ok ? found.result.total : 0;
const old = await skills.scope().call("find_order@1.0.0", { id: 1 });
export const text: string = old.ok ? old.result : "";
await skills.call("ping");
// @ts-expect-error an argument that it does not take
await skills.call("ping", { wrong: 1 });
await skills.call("ws_read_file", { path: "a" });
await skills.call("crm_anything", { any: 1 });
await skills.call<Json>("registered", "{}", { repair: true });
await skills.call(String(Math.random()), {});
// @ts-expect-error a wrong name
await skills.call("find_orders", { id: 1 });
// @ts-expect-error a wrong type
await skills.call("find_order", { id: "1" });
// @ts-expect-error no arguments
await skills.call("order");
// @ts-expect-error a bound argument
await skills.call("find_order", { id: 1, tenant: "x" });
// @ts-expect-error an internal skill
await skills.call("hold");
// @ts-expect-error a disabled skill
await skills.call("off");
export async function run(_: unknown, ctx: SkillContext) {
  await ctx.call("get");
  const isHeld: boolean = await ctx.call("hold");
  // @ts-expect-error a field that the result lacks
  (await ctx.call("order", { id: 1 })).totl;
  // @ts-expect-error a wrong name
  await ctx.call("hodl");
  return [isHeld, (await ctx.call<{ n: number }>("mine")).n];
}
`;

const compilerOptions = {
  strict: true,
  noEmit: true,
  module: "nodenext",
  target: "es2023",
  skipLibCheck: true,
  types: [],
};

async function withTypes(files) {
  const place = project(MANIFEST, {
    "package.json": { type: "module" },
    "pack.json": { skills: [skill("get", { entry: "a.mjs" }), skill("use", { entry: "a.mjs", uses: ["get"] })] },
    "tsconfig.json": { compilerOptions },
    ...files,
  });
  expect(await cli(["types"], { cwd: place.root })).toMatchObject({ code: 0 });
  return { ...place, errors: () => spawnSync(process.execPath, [TSC], { cwd: place.root, encoding: "utf8" }).stdout };
}

test("after types, call and ctx.call know each skill's name, arguments and result", async () => {
  const { path, errors } = await withTypes({ "main.ts": PROGRAM });
  const installed = path("node_modules/skill-dispatcher");
  mkdirSync(installed, { recursive: true });
  cpSync(join(REPO, "package.json"), join(installed, "package.json"));
  symlinkSync(join(REPO, "node_modules"), join(installed, "node_modules"));
  execFileSync(
    process.execPath,
    [TSC, "-p", "tsconfig.build.json", "--noCheck", "--outDir", join(installed, "dist/types")],
    { cwd: REPO },
  );
  expect(errors()).toBe("");
}, 120_000);

test("the file compiles in a project that has not installed the package", async () => {
  expect((await withTypes({})).errors()).toBe("");
});
