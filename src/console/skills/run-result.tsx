import type { Job } from "../../core/call/job.ts";
import { AccountPrompt } from "../accounts/account-prompt.tsx";
import { JobBody, JobState, ProgressBar } from "../jobs/job-body.tsx";
import { useJob } from "../jobs/job-store.ts";
import { t } from "../language.ts";
import { me } from "../session.ts";
import { duration, Notice } from "../ui/parts.tsx";
import { State } from "../ui/state.tsx";
import { Outcome } from "../ui/values.tsx";
import type { Draft } from "./draft.ts";

function FollowedJob({ first }: { first: Job }) {
  const job = useJob(first, "all");
  return (
    <>
      <h3>
        <a href={`#/calls/${job.id}`}>{job.skill}</a> <JobState job={job} />
      </h3>
      <JobBody job={job} />
    </>
  );
}

export function RunResult({ draft, name }: { draft: Draft; name: string }) {
  const run = draft.run.value;
  if (run.state === "started") return <FollowedJob key={run.job.id} first={run.job} />;
  if (run.state !== "answered")
    return (
      <>
        <h3>
          {t("Result")} {run.state === "running" && <State name="running" />}
        </h3>
        {run.state === "failed" && <Notice>{run.message}</Notice>}
        {run.state === "running" && <ProgressBar progress={run.progress} />}
        {run.state === "idle" && <p class="muted">{t("Run the skill to see its result here.")}</p>}
      </>
    );
  const { outcome, ms } = run;
  const account = outcome.ok || outcome.job ? undefined : outcome.error.account;
  return (
    <>
      {outcome.job?.skill !== name && (
        <>
          <div class="row spread">
            <h3>
              {t("Result")} <State name={outcome.ok ? "ok" : outcome.error.code} />{" "}
              <span class="muted">
                {[duration(ms), outcome.version && `v${outcome.version}`].filter(Boolean).join(" · ")}
              </span>
            </h3>
            {outcome.callId && me.value.caller.admin && <a href={`#/calls/${outcome.callId}`}>{t("Details")}</a>}
          </div>
          {account ? (
            <AccountPrompt name={account}>
              <button type="button" class="primary" onClick={() => draft.send()}>
                {t("Run again")}
              </button>
            </AccountPrompt>
          ) : (
            <Outcome of={outcome} />
          )}
        </>
      )}
      {outcome.job && <FollowedJob key={outcome.job.id} first={outcome.job} />}
    </>
  );
}
