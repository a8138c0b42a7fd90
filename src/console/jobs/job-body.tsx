import type { Job, StepWait } from "../../core/call/job.ts";
import type { Progress } from "../../core/values/types.ts";
import { AccountWait } from "../accounts/account-prompt.tsx";
import { t } from "../language.ts";
import { useArguments } from "../ui/arguments.tsx";
import { Failure, Notice, Time } from "../ui/parts.tsx";
import { State } from "../ui/state.tsx";
import { Value } from "../ui/values.tsx";
import { JobActions } from "./job-actions.tsx";
import { JobSteps, StepWaitNote } from "./job-steps.tsx";
import { isGone, isWaiting, lacksRequest, loadJob } from "./job-store.ts";
import { isPlan, Plan, stateOf } from "./plan.tsx";
import { type Acting, useAction } from "./use-action.tsx";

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

export const JobState = ({ job }: { job: Job }) => (isGone(job) ? null : <State name={stateOf(job)} />);

/** What a step puts to its approver: the arguments of its call, or its `show`. */
export function detailsOf(asked: StepWait | undefined) {
  const details = asked?.skill === undefined ? asked?.show : asked.args;
  return details === null ? "null" : details;
}

/** What a person is asked about, beside the buttons. For a workflow, that is the step at which it waits. */
function Request(acting: Acting) {
  const { job } = acting;
  const own = useArguments(job.args);
  const asked = isWaiting(job) ? job.waitsAt : undefined;
  const ofStep = useArguments(detailsOf(asked));
  return (
    <>
      {job.args && (isPlan(job) ? <Plan job={job} /> : own.shown)}
      {lacksRequest(job) && (
        <p class="row muted">
          {t("Its arguments are large, and have not been loaded yet.")}
          <button type="button" onClick={() => loadJob(job.id).catch(() => {})}>
            {t("Try again")}
          </button>
        </p>
      )}
      {asked && (
        <strong class="step-text">
          {asked.skill === undefined
            ? t("It waits at step {step}.", { step: asked.step })
            : t("Step {step} is to call {skill}:", { step: asked.step, skill: asked.skill })}
        </strong>
      )}
      {detailsOf(asked) !== undefined && ofStep.shown}
      {job.account && <AccountWait key={job.updatedAt} name={job.account.name} owner={job.caller} />}
      {isWaiting(job) && job.expiresAt && (
        <p class="hint">
          {t("It expires at")} <Time at={job.expiresAt} />
        </p>
      )}
      <JobActions {...acting} isRead={own.isWhole && ofStep.isWhole && !lacksRequest(job)} />
    </>
  );
}

/** A job's own arguments beside its buttons, wherever it is shown. Key it by the job's id. */
export function JobBody({ job, isBrief, onDone }: { job: Job; isBrief?: boolean; onDone?: () => void }) {
  const { acting, notice } = useAction(job, onDone);
  if (isGone(job)) return <Notice tone="plain">{t("This call is no longer open to you.")}</Notice>;
  return (
    <>
      {/* Each step is read anew, and gets buttons that have only just appeared. */}
      <Request key={job.waitsAt && job.updatedAt} {...acting} />
      {notice}
      {job.waitsFor && (
        <p>
          <a href={`#/calls/${job.waitsFor}`}>{t("Open the call that it waits for")}</a>
        </p>
      )}
      {isBrief ? (
        <StepWaitNote job={job} />
      ) : (
        <>
          {job.state === "running" && <ProgressBar progress={job.progress} />}
          {job.error && (job.state !== "denied" || job.steps) && <Failure error={job.error} />}
          {job.result !== undefined && !isPlan(job) && <Value value={job.result} />}
          <JobSteps job={job} />
        </>
      )}
    </>
  );
}
