import type { Job, SkillContext } from "skill-dispatcher";
import type { JobKillArgs, JobOutputArgs } from "./types.generated.ts";

const report = ({ id, state, progress, question, waitsFor, result, error }: Job) => ({
  job_id: id,
  state,
  question,
  waiting_job_id: waitsFor,
  result,
  error,
  output: result === undefined ? progress?.message : undefined,
});

export async function job_list(_: unknown, ctx: SkillContext) {
  return {
    jobs: (await ctx.jobs.list()).map(({ id, skill, state, createdAt }) => ({
      job_id: id,
      skill,
      state,
      created_at: createdAt,
    })),
  };
}

export const job_output = async ({ job_id, wait_ms }: JobOutputArgs, ctx: SkillContext) =>
  report(await ctx.jobs.get(job_id, { waitMs: wait_ms }));

export const job_kill = async ({ job_id }: JobKillArgs, ctx: SkillContext) => report(await ctx.jobs.cancel(job_id));
