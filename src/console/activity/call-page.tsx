import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import type { Job } from "../../core/call/job.ts";
import type { CallTree } from "../../telemetry/call-history.ts";
import type { LoggedCall } from "../../telemetry/call-log.ts";
import type { Json } from "../../util/json.ts";
import type { ApiError } from "../api.ts";
import { JobBody } from "../jobs/job-body.tsx";
import { isOpen, useJob } from "../jobs/job-store.ts";
import { type Phrase, t } from "../language.ts";
import { refresh, useApi } from "../queries.ts";
import { goTo } from "../route.ts";
import { me } from "../session.ts";
import { draftOf } from "../skills/draft.ts";
import { Arguments } from "../ui/arguments.tsx";
import { CopyButton, duration, Empty, LoadState, Notice, Person, Time } from "../ui/parts.tsx";
import { State } from "../ui/state.tsx";
import { CallTable } from "./tables.tsx";

interface Summary {
  id: string;
  skill: string;
  version?: string;
  state: string;
  caller: string;
  at: string;
  args?: Json;
  /** Its arguments have not been loaded. */
  isClipped?: boolean;
  durationMs?: number;
  children: ComponentChildren;
}

const Fact = ({ name, children }: { name: Phrase; children: ComponentChildren }) => (
  <div>
    <dt>{t(name)}</dt>
    <dd>{children}</dd>
  </div>
);

function CallSummary({ id, skill, version, state, caller, at, args, isClipped, durationMs, children }: Summary) {
  const tryAgain = () => {
    draftOf(skill).fillFromRecord(args ?? {});
    goTo(`#/skills/${encodeURIComponent(skill)}`);
  };
  return (
    <>
      <div class="row spread">
        <h2>
          {skill} <State name={state} />
        </h2>
        <button type="button" disabled={isClipped} onClick={tryAgain}>
          {t("Try it again")}
        </button>
      </div>
      <dl class="card facts">
        <Fact name="Caller">
          <Person name={caller} />
        </Fact>
        <Fact name="Time">
          <Time at={at} />
        </Fact>
        {durationMs !== undefined && <Fact name="Took">{duration(durationMs)}</Fact>}
        {version && <Fact name="Version">{version}</Fact>}
        <Fact name="Id">
          <code>{id}</code> <CopyButton text={id} />
        </Fact>
      </dl>
      <section class="card stack">{children}</section>
    </>
  );
}

function JobSummary({ seen, durationMs }: { seen: Job; durationMs?: number }) {
  const job = useJob(seen, true);
  useEffect(() => void refresh("calls"), [job.state]);
  return (
    <CallSummary {...job} at={job.createdAt} isClipped={!job.args} durationMs={isOpen(job) ? undefined : durationMs}>
      <JobBody job={job} />
    </CallSummary>
  );
}

const Related = ({ title, calls = [] }: { title: Phrase; calls?: LoggedCall[] }) =>
  calls.length === 0 ? null : (
    <section class="stack" aria-label={t(title)}>
      <h3>{t(title)}</h3>
      <CallTable calls={calls} />
    </section>
  );

/** A job has the id of its call, so one page shows both. */
export function CallPage({ id }: { id: string }) {
  const job = useApi<{ job: Job }>(`/jobs/${id}`);
  const logged = useApi<CallTree>(me.value.caller.admin ? `/calls/${id}` : undefined);
  const { lines = [], parents, children } = logged.data ?? {};
  const ran = lines.find(({ event, outcome }) => !event && outcome !== "accepted");
  const call = lines[0] && { ...lines.at(-1), ...lines[0] };
  const asked = me.value.caller.admin ? [job, logged] : [job];
  const unsettled = asked.find(({ data, error }) => !data && (error as ApiError | null)?.code !== "NOT_FOUND");
  return (
    <div class="detail page narrow">
      {job.data && <JobSummary seen={job.data.job} durationMs={ran?.durationMs} />}
      {job.error && !job.data && call && (
        <CallSummary {...call} state={call.outcome} at={call.time}>
          <Arguments args={call.args ?? {}} />
          {call.error && <Notice>{call.error}</Notice>}
          <p class="hint">{t("The log shortens long values, hides secrets, and keeps no results.")}</p>
        </CallSummary>
      )}
      {unsettled && <LoadState of={unsettled} />}
      {!unsettled && !job.data && !call && (
        <Empty title={t("No such call")}>{t("It may be too old, still running, or someone else's.")}</Empty>
      )}
      <Related title="Called by" calls={parents} />
      <Related title="It called" calls={children} />
      <Related title="History" calls={lines.length > 1 ? lines.toReversed() : []} />
    </div>
  );
}
