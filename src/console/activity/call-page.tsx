import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Job } from "../../core/call/job.ts";
import type { CallTree } from "../../telemetry/call-history.ts";
import type { LoggedCall } from "../../telemetry/call-log.ts";
import type { Json } from "../../util/json.ts";
import { codeOf } from "../api.ts";
import { JobBody, JobState } from "../jobs/job-body.tsx";
import { isOpen, useJob } from "../jobs/job-store.ts";
import { type Phrase, t } from "../language.ts";
import { refresh, useApi } from "../queries.ts";
import { me } from "../session.ts";
import { Arguments } from "../ui/arguments.tsx";
import { CopyButton, duration, Empty, Fact, Failure, LoadState, Person, Time } from "../ui/parts.tsx";
import { CallState, CallTable } from "./tables.tsx";
import { TryAgain } from "./try-again.tsx";

const [MIN_POLL_MS, MAX_POLL_MS] = [1000, 30_000];

interface Summary {
  id: string;
  skill: string;
  version?: string;
  badge: ComponentChildren;
  caller: string;
  at: string;
  args?: Json;
  durationMs?: number;
  children: ComponentChildren;
}

function CallSummary({ id, skill, version, badge, caller, at, args, durationMs, children }: Summary) {
  return (
    <>
      <div class="row spread">
        <h2>
          {skill} {badge}
        </h2>
        <TryAgain skill={skill} version={version} caller={caller} args={args} />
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

function JobSummary({ seen, durationMs, onChange }: { seen: Job; durationMs?: number; onChange(): void }) {
  const job = useJob(seen, "all");
  useEffect(onChange, [job.state]);
  // A job that has waited has a line for each of its runs, and none says how long it took in all.
  const isOneRun = !isOpen(job) && !job.steps;
  return (
    <CallSummary
      {...job}
      badge={<JobState job={job} />}
      at={job.createdAt}
      durationMs={isOneRun ? durationMs : undefined}
    >
      <JobBody job={job} />
    </CallSummary>
  );
}

const Related = ({ title, calls = [] }: { title: Phrase; calls?: LoggedCall[] }) =>
  calls.length === 0 ? null : (
    <section class="stack" aria-label={t(title)}>
      <h3>{t(title)}</h3>
      <CallTable calls={calls} isHistory={title === "History"} />
    </section>
  );

/** No event tells of a new line, and finding a call reads the whole log. So it asks less often as time passes. */
function useLogged(id: string) {
  const changedAt = useRef(Date.now());
  const everyMs = () => Math.min(MIN_POLL_MS + (Date.now() - changedAt.current) / 4, MAX_POLL_MS);
  const logged = useApi<CallTree>(me.value.caller.admin ? `/calls/${id}` : undefined, everyMs);
  function onChange() {
    changedAt.current = Date.now();
    void refresh("calls");
  }
  return { logged, onChange };
}

/** A job has the id of its call, so one page shows both. */
export function CallPage({ id }: { id: string }) {
  const job = useApi<{ job: Job }>(`/jobs/${id}`);
  const { logged, onChange } = useLogged(id);
  const { lines = [], parents, children } = logged.data ?? {};
  const ran = lines.find(({ event, outcome }) => !event && outcome !== "accepted");
  const call = lines[0] && { ...lines.at(-1), ...lines[0] };
  const asked = me.value.caller.admin ? [job, logged] : [job];
  // A query loses its error while it is asked again, and "No such call" should not flicker.
  const unsettled = asked.find(
    ({ data, error, isFetched }) => !data && (error ? codeOf(error) !== "NOT_FOUND" : !isFetched),
  );
  return (
    <div class="detail page narrow">
      {job.data && <JobSummary seen={job.data.job} durationMs={ran?.durationMs} onChange={onChange} />}
      {job.isFetched && !job.data && call && (
        <CallSummary {...call} args={call.args ?? {}} badge={<CallState call={call} />} at={call.time}>
          <Arguments args={call.args ?? {}} />
          {call.repairs?.map(({ path, message }) => (
            <p key={path + message} class="hint">
              {t("Repaired")} <code>{`${path} ${message}`}</code>
            </p>
          ))}
          {call.error && <Failure error={{ code: call.outcome, message: call.error }} />}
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
