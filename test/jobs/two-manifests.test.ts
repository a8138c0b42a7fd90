// Two main manifests that share a data folder, and have clients of the same names.
import { expect, test } from "vitest";
import { echo, serveTeam, teamProject } from "../combinations/team.ts";
import { newSqlite } from "../encryption/sqlite-database.ts";
import { says, scriptedModel } from "../support/endpoints.ts";
import { serve, skill } from "../support/project.ts";

async function twoManifests(env = {}) {
  const steps = [{ id: "ok", approval: { by: "{{approver.name = 'globex'}}" } }];
  const place = teamProject(
    { skills: [echo("pay", { approval: true }), skill("order", { steps })] },
    { files: { "registry/staging.json": { extends: "registry/base.json" } } },
  );
  const production = await serveTeam(place, env);
  const staging = await serve({ ...place, registry: place.path("registry/staging.json") }, { ...place.env, ...env });
  return { production, staging, query: newSqlite(place).query };
}

test("nobody reads or acts on a job of the other manifest", async () => {
  const { production, staging } = await twoManifests();
  const { job } = await production.acme.call("order");
  await production.root.post(`/jobs/${(await production.acme.call("pay")).job.id}/deny`);
  for (const name of ["acme", "globex", "root"]) {
    const caller = staging.as(`${name}-key`);
    expect((await caller.get("/jobs")).body.jobs).toEqual([]);
    expect((await caller.get("/jobs/decisions")).body.decisions).toEqual([]);
    expect((await caller.get(`/jobs/${job.id}`)).status).toBe(404);
    for (const action of ["approve", "deny", "cancel", "resume"])
      expect((await caller.post(`/jobs/${job.id}/${action}`)).status).toBe(404);
  }
  expect((await staging.as("root-key").post("/jobs/deny", { caller: "acme" })).body).toMatchObject({ denied: 0 });
  expect((await production.globex.get("/jobs")).body.jobs).toMatchObject([{ id: job.id, state: "awaiting_approval" }]);
});

test("a job is left to expire in its own manifest, whose webhooks are to be told", async () => {
  const { production, staging, query } = await twoManifests();
  await production.acme.call("pay");
  await production.skills.close();
  await query("update skills_jobs set expires_at = 1");
  await staging.rounds(2);
  expect(await query("select state from skills_jobs")).toEqual([{ state: "awaiting_approval" }]);
});

test("the call history and its sums leave out the other manifest's calls", async () => {
  const { production, staging } = await twoManifests();
  const { job } = await production.acme.call("pay");
  await production.root.post(`/jobs/${job.id}/deny`);
  expect((await production.root.get("/calls")).body.calls).toHaveLength(2);
  const admin = staging.as("root-key");
  expect((await admin.get("/calls")).body.calls).toEqual([]);
  expect((await admin.get(`/calls/${job.id}`)).status).toBe(404);
  expect((await admin.get("/calls/stats")).body.skills).toMatchObject([{ calls: 0 }, { calls: 0 }]);
});

test("a thread that names no manifest is in both, until one goes on with it", async () => {
  const { production, staging, query } = await twoManifests((await scriptedModel(says("Hello"), says("Again"))).env);
  const { threadId } = (await production.acme.post("/chat", { message: "Hi" })).body;
  await query("update skills_threads set manifest = null");
  const statusInStaging = async () => (await staging.as("acme-key").get(`/threads/${threadId}`)).status;
  expect(await statusInStaging()).toBe(200);
  expect((await production.acme.post("/chat", { message: "More", threadId })).body.text).toBe("Again");
  expect(await statusInStaging()).toBe(404);
});
