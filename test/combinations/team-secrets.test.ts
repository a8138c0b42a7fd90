import { readdirSync, readFileSync } from "node:fs";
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
