import type { PastDecision } from "../../core/call/job.ts";
import { t } from "../language.ts";
import { byCursor, usePages } from "../queries.ts";
import { Arguments } from "../ui/arguments.tsx";
import { Empty, Failure, LoadState, OlderButton, Person, Time } from "../ui/parts.tsx";
import { DecisionLine } from "./decision.tsx";
import { detailsOf, JobState } from "./job-body.tsx";
import { useJob } from "./job-store.ts";

const PAGE = 50;

function DecidedCard(decision: PastDecision) {
  const { asked } = decision;
  const job = useJob(decision.job);
  return (
    <li class="card stack">
      <div class="row spread">
        <h3>
          <a href={`#/calls/${job.id}`}>{job.skill}</a>
        </h3>
        <span class="muted">
          <Person name={job.caller} /> · <Time at={job.createdAt} />
        </span>
      </div>
      {job.args && <Arguments args={job.args} />}
      {asked && (
        <strong class="step-text">
          {t("Step {step}", { step: asked.step })} {asked.skill && <span class="muted">{asked.skill}</span>}
        </strong>
      )}
      {detailsOf(asked) !== undefined && <Arguments args={detailsOf(asked)} />}
      {(decision.clipped || !job.args) && <p class="hint">{t("Large values are left out here.")}</p>}
      <DecisionLine {...decision} />
      <p>
        <span class="muted">{t("What came of it:")}</span> <JobState job={job} />
      </p>
      {job.error && (decision.approved || job.error.code !== "DENIED") && <Failure error={job.error} />}
    </li>
  );
}

export function DecidedList() {
  const pages = usePages<{ decisions: PastDecision[]; nextCursor?: string }>(`/jobs/decisions?limit=${PAGE}`, byCursor);
  const decisions = pages.data?.pages.flatMap((page) => page.decisions);
  return (
    <>
      <LoadState of={pages} />
      {decisions?.length === 0 && (
        <Empty title={t("No decisions yet")}>{t("The calls that you approve or deny are kept here.")}</Empty>
      )}
      <ul class="stack">
        {decisions?.map((decision) => (
          <DecidedCard key={decision.id} {...decision} />
        ))}
      </ul>
      <OlderButton of={pages} />
    </>
  );
}
