import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { cli, object, skill } from "../support/project.ts";
import { echo, ended, serveTeam, TEXT, teamProject } from "./team.ts";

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

test("an error in the manifest does not make check say that the secrets in files are not set", async () => {
  const { root, env } = teamProject({ skills: [echo("hold", { timeoutMs: "soon" })] });
  const { stdout } = await cli(["check"], { cwd: root, env });
  expect(stdout).toContain("timeoutMs");
  expect(stdout).not.toContain("not set");
});
