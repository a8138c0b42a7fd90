import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { cli, object, skill } from "../support/project.ts";
import { CLIENTS, echo, ended, serveTeam, TEXT, teamProject } from "./team.ts";

test("the file skills cannot read a secret's file, as they cannot read .env", async () => {
  const clients = [{ name: "bot", keyEnv: "BOT" }];
  const place = teamProject({ include: ["skill-dispatcher/registry/files.json"] }, { over: { clients } });
  const { as } = await serveTeam(place, { BOT: "bot-key", SKILLS_WORKSPACE: "." });
  const { result, error } = await as("bot-key").call("read_file", { path: "secrets/ROOT" });
  expect(result ?? error.code).toBe("SKILL_ERROR");
});

test("no version of a secret that Kubernetes mounts can be read, found, shared or replaced", async () => {
  const include = ["files", "editor", "attachments"].map((pack) => `skill-dispatcher/registry/${pack}.json`);
  const files = { "vault/..v1/key": "hush-old", "vault/..v2/key": "hush-new", "vault/..v2/notes": "hush, said she" };
  const over = {
    clients: [{ name: "bot", keyEnv: "BOT" }],
    overrides: { read_file: { config: { allowServiceFiles: true } } },
  };
  const place = teamProject({ include }, { over, files });
  symlinkSync("..v2", place.path("vault/..data"));
  symlinkSync("..data/key", place.path("vault/key"));
  symlinkSync("vault/..v1", place.path("shortcut"));
  const { as } = await serveTeam(place, { BOT: "bot-key", ROOT_FILE: "vault/key", SKILLS_WORKSPACE: "." });
  const { call } = as("bot-key");
  const uses = {
    read_file: {},
    share_file: {},
    write_file: { content: "mine" },
    insert_in_file: { line: 0, text: "a" },
  };
  for (const path of ["vault/key", "vault/..data/key", "vault/..v2/key", "vault/..v1/key", "shortcut/key"])
    for (const [name, args] of Object.entries(uses))
      expect((await call(name, { path, ...args })).error.message).toContain("out of reach");
  const { matches } = (await call("search_in_files", { pattern: "hush", path: "vault" })).result;
  expect(matches.map(({ path }) => path)).toEqual(["vault/..v2/notes"]);
});

async function waitingWithBoundSecret() {
  const sign = skill("sign", {
    approval: true,
    requires: { env: ["SIGNER"] },
    parameters: object({ signer: TEXT }),
    bind: { signer: "{{env.SIGNER}}" },
    entry: "sign.mjs",
  });
  const files = { "sign.mjs": "export const run = ({ signer }) => signer.slice(-3);" };
  const team = await serveTeam(teamProject({ skills: [sign] }, { files, secrets: { SIGNER: "signing-secret-old" } }));
  return { ...team, job: (await team.acme.call("sign")).job };
}

test("a call that waited for approval is bound to the rotated secret", async () => {
  const { acme, root, job, rotate } = await waitingWithBoundSecret();
  await rotate({ SIGNER: "signing-secret-new" });
  await root.post(`/jobs/${job.id}/approve`);
  expect((await ended(acme, job)).result).toBe("new");
});

test("a bound secret is not stored in plain text with its job", async () => {
  const { path } = await waitingWithBoundSecret();
  const holdsSecret = (name) => readFileSync(path(`.data/${name}`)).includes("signing-secret-old");
  expect(readdirSync(path(".data")).filter((name) => name.startsWith("state.db") && holdsSecret(name))).toEqual([]);
});

const SIGN = skill("sign", {
  approval: true,
  requires: { env: ["SIGNER", "REGION"] },
  parameters: object({ signer: TEXT, region: TEXT }),
  bind: { signer: "{{$uppercase(caller.claims.org & env.REGION & env.SIGNER)}}", region: "{{env.REGION}}" },
  entry: "sign.mjs",
});

/** The secret is short and its template changes it, so no search for its text would find it. */
function signingTeam(...skills) {
  const files = { ".env": "REGION=-eu-", "sign.mjs": "export const run = ({ signer }) => signer.toLowerCase();" };
  return serveTeam(teamProject({ skills: [SIGN, ...skills] }, { files, secrets: { SIGNER: "hush1" } }));
}

async function expectNoSecret({ root, skills, path, logs }, { id }) {
  const shown = (await root.get(`/jobs/${id}`)).text;
  await skills.close();
  const files = readdirSync(path(".data"), { recursive: true, withFileTypes: true }).filter((each) => each.isFile());
  const stored = files.map(({ parentPath, name }) => readFileSync(`${parentPath}/${name}`, "latin1"));
  expect([shown, ...logs, ...stored].filter((text) => text.includes("HUSH"))).toEqual([]);
}

test("a job follows only the secret in a bound value, which nobody is shown", async () => {
  const team = await signingTeam();
  const { job } = await team.acme.call("sign");
  expect(job.args).toEqual({ signer: "[redacted]", region: "-eu-" });
  team.write(".env", "REGION=-us-");
  team.write("registry/base.json", {
    clients: CLIENTS.map((client) => ({ ...client, claims: { org: "moved" } })),
    skills: [SIGN],
  });
  await team.rotate({ SIGNER: "hush2" });
  await team.root.post(`/jobs/${job.id}/approve`);
  expect((await ended(team.acme, job)).result).toBe("acme-eu-hush2");
  await expectNoSecret(team, job);
});

test("a step's approval outlasts a rotation, and the step does not show its bound secret", async () => {
  const steps = [
    { id: "first", skill: "hold", undo: { skill: "hold" } },
    { id: "signed", skill: "sign" },
  ];
  const team = await signingTeam(echo("hold"), skill("order", { steps }));
  const { job } = await team.acme.call("order");
  const { waitsAt } = (await team.root.get(`/jobs/${job.id}`)).body.job;
  expect(waitsAt.args).toEqual({ signer: "[redacted]", region: "-eu-" });
  await team.rotate({ SIGNER: "hush2" });
  await team.root.post(`/jobs/${job.id}/approve`);
  expect((await ended(team.acme, job)).result).toBe("acme-eu-hush2");
  await expectNoSecret(team, job);
});

test("a workflow hands its steps the rotated secret, and does not show it", async () => {
  const { requires, parameters, bind } = SIGN;
  const relay = skill("relay", { parameters: object({ signer: TEXT }), entry: "sign.mjs" });
  const steps = [
    { id: "first", skill: "hold", undo: { skill: "hold" } },
    { id: "asked", approval: {} },
    { id: "signed", skill: "relay", args: { signer: "{{args.signer}}" } },
  ];
  const team = await signingTeam(echo("hold"), relay, skill("order", { requires, parameters, bind, steps }));
  const { job } = await team.acme.call("order");
  await team.rotate({ SIGNER: "hush2" });
  await team.root.post(`/jobs/${job.id}/approve`);
  expect((await ended(team.acme, job)).result).toBe("acme-eu-hush2");
  await expectNoSecret(team, job);
});

test("a call with an idempotency key is the same call after a rotation", async () => {
  const { acme, rotate } = await signingTeam();
  const sign = () => acme.call("sign", {}, { "idempotency-key": "once" });
  const { job } = await sign();
  await rotate({ SIGNER: "hush2" });
  expect((await sign()).job.id).toBe(job.id);
});

test("a tenant that happens to equal a password is shown, and stays with its job", async () => {
  const bound = { requires: { env: ["TENANT"] }, parameters: object({ to: TEXT }), bind: { to: "{{env.TENANT}}" } };
  const pay = skill("pay", { approval: true, command: { argv: ["echo", "{{args.to}}"] }, ...bound });
  const place = teamProject({ skills: [pay] }, { files: { ".env": "TENANT=shop\nPOSTGRES_PASSWORD=shop" } });
  const { acme, root, write, skills } = await serveTeam(place);
  const { job } = await acme.call("pay");
  write(".env", "TENANT=bank\nPOSTGRES_PASSWORD=shop");
  await skills.reload();
  await root.post(`/jobs/${job.id}/approve`);
  expect((await ended(acme, job)).result).toBe("shop\n");
});

test("by reads the tenant in a bound value that has a secret too", async () => {
  const pay = echo("pay", {
    requires: { env: ["SIGNER"] },
    parameters: object({ auth: { type: "object" } }),
    bind: { auth: { org: "{{caller.claims.org}}", key: "{{env.SIGNER}}" } },
    approval: { by: "{{approver.claims.org = args.auth.org}}" },
  });
  const over = { clients: [{ name: "boss", keyEnv: "BOSS", claims: { org: "acme" } }] };
  const secrets = { SIGNER: "hush1", BOSS: "boss-key" };
  const { acme, globex, as } = await serveTeam(teamProject({ skills: [pay] }, { over, secrets }));
  const { job } = await acme.call("pay");
  expect((await globex.post(`/jobs/${job.id}/approve`)).status).toBe(404);
  expect((await as("boss-key").post(`/jobs/${job.id}/approve`)).text).not.toContain("hush1");
  expect((await ended(acme, job)).state).toBe("succeeded");
});

test("an error in the manifest does not make check say that the secrets in files are not set", async () => {
  const { root, env } = teamProject({ skills: [echo("hold", { timeoutMs: "soon" })] });
  const { stdout } = await cli(["check"], { cwd: root, env });
  expect(stdout).toContain("timeoutMs");
  expect(stdout).not.toContain("not set");
});

test("with no bucket, AWS's variables are read from files only for a skill, and are redacted", async () => {
  const show = skill("show", {
    requires: { env: ["AWS_ACCESS_KEY_ID"] },
    command: { argv: ["printenv", "AWS_ACCESS_KEY_ID"] },
  });
  const place = teamProject({ skills: [show] }, { secrets: { AWS_ACCESS_KEY_ID: "an-access-key-of-the-team" } });
  const { acme } = await serveTeam(place, { AWS_SESSION_TOKEN_FILE: "absent" });
  expect((await acme.call("show")).result).toBe("[redacted]\n");
});
