import { expect, test } from "vitest";
import { freePort } from "../support/free-port.ts";
import { cli, eventually, project, serve, skill } from "../support/project.ts";

const FILES = { "a.mjs": "export const run = () => 1;", "broken.mjs": "throw new Error('No database');" };
const sound = skill("sound", { entry: "a.mjs" });
const withOptional = {
  include: ["skill-dispatcher/registry/web.json"],
  // The optional skill is web_search. This one is only slow to load.
  overrides: { web_fetch: { enabled: false } },
  skills: [sound],
};
const leftOut = [{ ...sound, requires: { env: ["SHOP_KEY"] } }];
const serverLeftOut = { skills: [], mcpServers: { crm: { url: "{{env.CRM_URL}}" } } };
const WAITS = { SKILLS_READY_WHEN_LOADED: "true" };

test.each([
  ["a pack's optional skill", withOptional, 0],
  ["a skill that is left out", leftOut, 1],
  ["a server that is left out", serverLeftOut, 1],
  ["a warning", [{ ...sound, parameters: { type: "object", requierd: [] } }], 1],
])("check passes %s, and --strict exits with the right code", async (_, manifest, code) => {
  const { root: cwd } = project(manifest, FILES);
  expect((await cli(["check"], { cwd })).code).toBe(0);
  const strict = await cli(["check", "--strict", "--json"], { cwd });
  expect({ code: strict.code, ok: JSON.parse(strict.stdout).ok }).toEqual({ code, ok: code === 0 });
});

test.each([
  ["a module that throws", [skill("broken", { entry: "broken.mjs" })], "No database"],
  ["a hook that throws", { skills: [sound], hooks: [{ entry: "broken.mjs" }] }, "No database"],
  ["a skill that is left out", leftOut, "set SHOP_KEY"],
  ["a server that is left out", serverLeftOut, '"crm" is left out'],
  ["a server that is down", { skills: [], mcpServers: { crm: { command: "./missing" } } }, '"crm" is down'],
])("readiness waits for %s, which only the log names", async (_, manifest, cause) => {
  const { get, logs, save, skills } = await serve(project(manifest, FILES), WAITS);
  const { status, text } = await get("/readyz");
  expect(status).toBe(503);
  expect(text).not.toContain(cause);
  await eventually(() => expect(logs.find((line) => line.includes("not ready"))).toContain(cause));
  expect((await get("/healthz")).status).toBe(200);
  save(withOptional);
  await skills.reload();
  await eventually(async () => expect((await get("/readyz")).status).toBe(200));
});

test("a service that was ready stays so after a bad edit", async () => {
  const { get, save, skills } = await serve(project([sound], FILES), WAITS);
  await eventually(async () => expect((await get("/readyz")).status).toBe(200));
  save(leftOut);
  await skills.reload();
  expect((await get("/readyz")).status).toBe(200);
});

test("a database URL that leads nowhere fails check --connect, and the service never gets ready", async () => {
  const place = project([sound], FILES);
  const env = { SKILLS_DATABASE_URL: `postgres://shop:hunter2@127.0.0.1:${await freePort()}/shop` };
  const { code, stdout } = await cli(["check", "--connect"], { cwd: place.root, env });
  expect(code).toBe(1);
  expect(stdout).toContain("SKILLS_DATABASE_URL cannot be reached");
  const { get, logs } = await serve(place, { ...WAITS, ...env });
  await eventually(async () => {
    expect((await get("/readyz")).status).toBe(503);
    expect(logs.find((line) => line.includes("not ready"))).toContain("The database cannot be used");
  });
});
