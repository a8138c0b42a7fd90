// Two tenants of one service, whose keys and secrets are in files.
import { expect } from "vitest";
import { cli, eventually, project, serve, skill } from "../support/project.ts";

export const TEXT = { type: "string" };

export const CLIENTS = [
  { name: "acme", keyEnv: "ACME", claims: { org: "acme" } },
  { name: "globex", keyEnv: "GLOBEX", claims: { org: "globex" } },
  { name: "root", keyEnv: "ROOT", admin: true },
];

export const echo = (name, fields = {}) => skill(name, { command: { argv: ["echo", name] }, ...fields });

/** The main manifest is `over`, which extends `base`. */
export function teamProject(base, { over = {}, files = {}, secrets = {} } = {}) {
  const all = { ...Object.fromEntries(CLIENTS.map(({ name, keyEnv }) => [keyEnv, `${name}-key`])), ...secrets };
  const place = project(
    { extends: "registry/base.json", ...over },
    { "registry/base.json": { clients: CLIENTS, skills: [], ...base }, ...files },
  );
  for (const [name, value] of Object.entries(all)) place.write(`secrets/${name}`, value);
  return { ...place, env: Object.fromEntries(Object.keys(all).map((name) => [`${name}_FILE`, `secrets/${name}`])) };
}

export async function serveTeam(place, env = {}) {
  const served = await serve(place, { ...place.env, ...env });
  await served.skills.ready();
  const rotate = (secrets) => {
    for (const [name, value] of Object.entries(secrets)) place.write(`secrets/${name}`, value);
    return served.skills.reload();
  };
  /** Stops the service, so that its log is whole. Gives each skill's calls and failures. */
  const finalStats = async (figures = ["calls", "failures"]) => {
    await served.skills.close();
    const { stdout } = await cli(["stats", "--json"], { cwd: place.root, env: place.env });
    return Object.fromEntries(JSON.parse(stdout).skills.map((each) => [each.skill, figures.map((name) => each[name])]));
  };
  const [acme, globex, root] = CLIENTS.map(({ name }) => served.as(`${name}-key`));
  return { ...served, acme, globex, root, rotate, finalStats };
}

const ENDINGS = ["succeeded", "failed", "denied", "cancelled", "interrupted"];

export const ended = (caller, { id }) =>
  eventually(async () => {
    const { job } = (await caller.get(`/jobs/${id}`)).body;
    expect(ENDINGS).toContain(job.state);
    return job;
  }, 40_000);
