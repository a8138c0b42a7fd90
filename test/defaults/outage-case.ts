import { expect } from "vitest";
import { eventually, open, project, skill } from "../support/project.ts";
import { FILES, outcomeOf } from "./support.ts";

/** Makes a keyed call, a job and an approved job of a skill with these fields, and ends the outage once each has met it. */
export async function outlastsOutage({ skills: others = [], ...manifest }, fields, end) {
  const records = [...others, skill("plain", fields), skill("guarded", { ...fields, approval: true })];
  const { skills, callLog } = await open(project({ ...manifest, skills: records }, FILES));
  const keyed = () => skills.call("plain", {}, { idempotencyKey: "k" });
  expect(outcomeOf(await keyed())).toBe("SKILL_UNAVAILABLE");
  const jobs = [(await skills.call("plain", {}, { async: true })).job, (await skills.call("guarded")).job];
  await skills.jobs.approve(jobs[1].id);
  for (const { id } of jobs)
    await eventually(() =>
      expect(callLog()).toContainEqual(expect.objectContaining({ id, outcome: "SKILL_UNAVAILABLE" })),
    );
  await end();
  for (const { id } of jobs) expect((await skills.jobs.get(id, { waitMs: 20_000 })).state).toBe("succeeded");
  const result = await keyed();
  expect(result.ok).toBe(true);
  expect(await keyed()).toEqual(result);
}
