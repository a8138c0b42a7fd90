import type { Job } from "../../core/call/job.ts";
import type { Progress } from "../../core/values/types.ts";
import { t } from "../language.ts";
import { useArguments } from "../ui/arguments.tsx";
import { Notice } from "../ui/parts.tsx";
import { Value } from "../ui/values.tsx";
import { isPlan, JobActions } from "./job-actions.tsx";
import { loadJob } from "./job-store.ts";

export const ProgressBar = ({ progress }: { progress?: Progress }) => (
  <div class="row">
    {progress?.total ? (
      <progress aria-label={t("Progress")} value={progress.done} max={progress.total} />
    ) : (
      <progress aria-label={t("Progress")} />
    )}
    <span class="muted grow summary">{progress?.message?.trim().split("\n").at(-1)}</span>
  </div>
);

/** A job's own arguments beside its buttons, wherever it is shown. Key it by the job's id. */
export function JobBody({ job, isBrief, onDone }: { job: Job; isBrief?: boolean; onDone?: () => void }) {
  const { shown, isWhole } = useArguments(job.args);
  const isAskedAsPlan = isPlan(job) && job.state === "awaiting_input";
  return (
    <>
      {job.args ? (
        !isAskedAsPlan && shown
      ) : (
        <p class="row muted">
          {t("Its arguments are large, and have not been loaded yet.")}
          <button type="button" onClick={() => loadJob(job.id).catch(() => {})}>
            {t("Try again")}
          </button>
        </p>
      )}
      <JobActions job={job} isRead={isWhole && job.args !== undefined} onDone={onDone} />
      {job.waitsFor && (
        <p>
          <a href={`#/calls/${job.waitsFor}`}>{t("Open the call that it waits for")}</a>
        </p>
      )}
      {!isBrief && job.state === "running" && <ProgressBar progress={job.progress} />}
      {!isBrief && job.error && job.state !== "denied" && <Notice>{job.error.message}</Notice>}
      {!isBrief && job.result !== undefined && <Value value={job.result} />}
    </>
  );
}
