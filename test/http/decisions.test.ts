import { expect, test } from "vitest";
import { project, serve, skill } from "../support/project.ts";

async function waiting() {
  const served = await serve(
    project([skill("pay", { entry: "a.mjs", approval: true })], { "a.mjs": "export const run = () => 1;" }),
  );
  const { job } = await served.call("pay");
  return { ...served, id: job.id };
}

test.each(["approve", "deny", "cancel"])("%s refuses a body that is not { reason }", async (action) => {
  const { post, skills, id } = await waiting();
  const refusalOf = async (body) => (await post(`/jobs/${id}/${action}`, body)).body.error;
  expect(await refusalOf({ approved: false })).toMatchObject({
    code: "INVALID_REQUEST",
    message: expect.stringContaining("approved"),
  });
  for (const body of [[], "false", { reason: 5 }]) expect((await refusalOf(body)).code).toBe("INVALID_REQUEST");
  await expect(skills.jobs[action](id, { reson: "No" })).rejects.toThrow('Did you mean "reason"');
  expect((await skills.jobs.get(id)).state).toBe("awaiting_approval");
  expect(await refusalOf(undefined)).toBeUndefined();
});

test("the library pages jobs by cursor, and refuses an option that it does not have", async () => {
  const { skills, id } = await waiting();
  expect(await skills.jobs.list({ cursor: id })).toEqual([]);
  await expect(skills.jobs.list({ before: id })).rejects.toMatchObject({ code: "INVALID_REQUEST" });
});
