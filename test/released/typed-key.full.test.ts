import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { eventually, project, serve } from "../support/project.ts";
import jobs from "./typed-key/jobs.json" with { type: "json" };

const withoutKey = (key, value) => (key === "typed" ? undefined : value);

/** The project and the database of 7922b70, by typed-key/record.js. `edit` is a reviver for the manifest. */
async function upgraded(edit?) {
  const place = project();
  cpSync(join(import.meta.dirname, "typed-key"), place.root, { recursive: true });
  cpSync(place.path("state.db"), place.path(".data/state.db"));
  if (edit) for (const file of ["skills.json", "pack.json"]) place.write(file, JSON.parse(place.read(file), edit));
  return serve({ ...place, registry: place.path("skills.json") }, { SKILLS_RETENTION_SECONDS: "2147483647" });
}

test.each([
  ["as it was", undefined],
  ["once the key is removed", withoutKey],
])("waiting jobs are approved and run with the manifest %s", async (_, edit) => {
  const { skills } = await upgraded(edit);
  for (const [name, id] of Object.entries(jobs)) {
    await skills.jobs.approve(id);
    expect(await skills.jobs.get(id, { waitMs: 10_000 }), name).toMatchObject({ state: "succeeded", result: name === "repeated" ? 6 : 5 });
  }
});

test("any other edit still voids them", async () => {
  const { post } = await upgraded((key, value) => (value === "integer" ? "number" : withoutKey(key, value)));
  for (const id of Object.values(jobs)) expect((await post(`/jobs/${id}/approve`)).body.error.code).toBe("CONFLICT");
});

test("the manifest loads with no problem, and is not rewritten", async () => {
  const { skills, read } = await upgraded();
  expect(await skills.check()).toEqual([]);
  expect(read("skills.json")).toContain('"typed": true');
});

test("a model that repeats its call is given the job that waits", async () => {
  const { skills } = await upgraded();
  expect((await skills.call("with_key", { amount: 6 }, { repair: true })).job.id).toBe(jobs.repeated);
});

test("a canary that was rolled back stays so", async () => {
  const { get } = await upgraded();
  await eventually(async () => expect((await get("/status")).body.canaries).toMatchObject([{ withdrawn: true }]));
});
