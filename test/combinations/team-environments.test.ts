import { expect, test } from "vitest";
import { says, scriptedModel } from "../support/endpoints.ts";
import { cli, object, open, project, serve, skill } from "../support/project.ts";
import { echo, serveTeam, TEXT, teamProject } from "./team.ts";

async function twoEnvironments(env = {}) {
  const staging = { extends: "registry/base.json", clients: [{ name: "tester", keyEnv: "TESTER", admin: true }] };
  const place = teamProject(
    { skills: [echo("pay", { approval: true })] },
    { files: { "registry/staging.json": staging } },
  );
  const production = await serveTeam(place, env);
  const registry = place.path("registry/staging.json");
  return { production, staging: await serve({ ...place, registry }, { ...place.env, ...env, TESTER: "tester-key" }) };
}

test("an admin of staging alone cannot see or approve a call in production", async () => {
  const { production, staging } = await twoEnvironments();
  const { job } = await production.acme.call("pay");
  const tester = staging.as("tester-key");
  expect.soft((await tester.get("/jobs")).body.jobs).toEqual([]);
  expect((await tester.post(`/jobs/${job.id}/approve`)).status).toBe(404);
});

test("staging does not list the threads of production", async () => {
  const { production, staging } = await twoEnvironments((await scriptedModel(says("Hello"))).env);
  expect((await production.acme.post("/chat", { message: "Hi" })).body.text).toBe("Hello");
  expect((await staging.as("acme-key").get("/threads")).body.threads).toEqual([]);
});

test("the same glob in a base of another folder includes the files of both", async () => {
  const file = (name) => `export default { name: "${name}", description: "A skill", run: () => 1 };`;
  const include = ["skills/*.skill.mjs"];
  const place = project(
    { extends: "platform/skills.json", include },
    {
      "platform/skills.json": { include },
      "platform/skills/a.skill.mjs": file("theirs"),
      "skills/b.skill.mjs": file("ours"),
    },
  );
  const { skills } = await open(place);
  expect(skills.list().map(({ name }) => name)).toEqual(["theirs", "ours"]);
});

test("a base's command still runs in the base's folder when another file adds a variable to it", async () => {
  const place = project(
    { extends: "platform/skills.json", skills: [{ name: "show", command: { env: { STAGE: "test" } } }] },
    {
      "platform/skills.json": { skills: [skill("show", { command: { argv: ["cat", "data.txt"] } })] },
      "platform/data.txt": "theirs",
      "data.txt": "ours",
    },
  );
  expect((await (await open(place)).skills.call("show")).result).toBe("theirs");
});

test("a mistake in an override is placed at its line, and not at the skill that it changes", async () => {
  const parameters = object({ a: TEXT, b: TEXT, c: TEXT, d: TEXT });
  const pack = { skills: [echo("find", { parameters, bind: { a: "{{env.IN_PACK}}" } })] };
  const { root, env, read } = teamProject(
    {
      include: [{ from: "pack.json", prefix: "crm_" }],
      skills: [echo("own", { parameters })],
      overrides: {
        crm_find: { name: "search", bind: { b: "{{env.IN_BASE}}" } },
        "o*": { bind: { d: "{{env.IN_PATTERN}}" } },
      },
    },
    { over: { overrides: { crm_find: { bind: { c: "{{env.IN_STAGING}}" } } } }, files: { "pack.json": pack } },
  );
  const { stdout } = await cli(["check"], { cwd: root, env });
  const placed = [...stdout.matchAll(/^(.+?):(\d+):.*(env\.\w+) is not declared/gm)].map(([, file, line, name]) => [
    name,
    read(file).split("\n")[line - 1].includes(name) && file,
  ]);
  expect(Object.fromEntries(placed)).toEqual({
    "env.IN_PACK": "pack.json",
    "env.IN_BASE": "registry/base.json",
    "env.IN_PATTERN": "registry/base.json",
    "env.IN_STAGING": "registry/skills.json",
  });
});
