import { useEffect, useRef } from "preact/hooks";
import { JOB_STATES, type Job } from "../../core/call/job.ts";
import type { LoggedCall } from "../../telemetry/call-log.ts";
import { withQuery } from "../api.ts";
import { type Phrase, t } from "../language.ts";
import { route, setQuery } from "../route.ts";
import { me } from "../session.ts";
import { Empty, LoadState, OlderButton, Tabs } from "../ui/parts.tsx";
import { usePlace } from "../ui/place.ts";
import { wordsFor } from "../ui/state.tsx";
import { useDebounced } from "../ui/use-debounced.ts";
import { Charts } from "./charts.tsx";
import { HeldRows, useHeldPages } from "./held-rows.tsx";
import { CallTable, JobTable } from "./tables.tsx";
import { Usage } from "./usage.tsx";

const PAGE = 50;
const POLL_MS = 3000;

const queryParam = (name: string) => route.value.query.get(name) ?? "";

/** Each filter is kept in the URL, so that a view can be linked to. */
const bindToQuery = (name: string) => ({
  value: queryParam(name),
  onInput: ({ currentTarget }: { currentTarget: { value: string } }) => setQuery(name, currentTarget.value),
});

function timeSpan() {
  const instant = (name: string) =>
    Date.parse(queryParam(name)) >= 0 ? new Date(queryParam(name)).toISOString() : undefined;
  return { since: instant("since"), until: instant("until") };
}

/** The browser does not expose a half-typed time, so the value is set only when the URL differs, as after Back. */
function TimeFilter({ name, label }: { name: string; label: Phrase }) {
  const input = useRef<HTMLInputElement>(null);
  const { value, onInput } = bindToQuery(name);
  useEffect(() => {
    if (input.current && input.current.value !== value) input.current.value = value;
  }, [value]);
  return (
    <label class="row tight muted">
      {t(label)}
      <input type="datetime-local" ref={input} onInput={onInput} />
    </label>
  );
}

const NameFilter = () => (
  <input type="search" aria-label={t("Skill or caller")} placeholder={t("Skill or caller")} {...bindToQuery("q")} />
);

const TimeFilters = () => (
  <>
    <TimeFilter name="since" label="From" />
    <TimeFilter name="until" label="To" />
  </>
);

function Calls() {
  const q = useDebounced(queryParam("q").trim());
  const path = withQuery("/calls", { ended: "true", limit: PAGE, q, outcome: queryParam("outcome"), ...timeSpan() });
  const { pages, holding } = useHeldPages<{ calls: LoggedCall[]; nextCursor?: string }>(path, POLL_MS);
  const calls = pages.data?.pages.flatMap((page) => page.calls);
  return (
    <>
      <Charts />
      <div class="row">
        <NameFilter />
        <select aria-label={t("Outcome")} {...bindToQuery("outcome")}>
          <option value="">{t("Any outcome")}</option>
          <option value="ok">{t("Succeeded")}</option>
          <option value="error">{t("Failed")}</option>
        </select>
        <TimeFilters />
      </div>
      <LoadState of={pages} />
      {calls?.length === 0 && (
        <Empty title={t("No calls")}>
          {t(
            pages.hasNextPage
              ? "None of the latest fits the filters."
              : "None has been made yet, or none fits the filters.",
          )}
        </Empty>
      )}
      {calls?.[0] && (
        <HeldRows {...holding}>
          <CallTable calls={calls} />
        </HeldRows>
      )}
      <OlderButton of={pages} />
    </>
  );
}

function Jobs() {
  const q = useDebounced(queryParam("q").trim());
  const path = withQuery("/jobs", { limit: PAGE, q, state: queryParam("state"), ...timeSpan() });
  const { pages, holding } = useHeldPages<{ jobs: Job[]; nextCursor?: string }>(path);
  const jobs = pages.data?.pages.flatMap((page) => page.jobs);
  return (
    <>
      <div class="row">
        <NameFilter />
        <select aria-label={t("Outcome")} {...bindToQuery("state")}>
          <option value="">{t("Any outcome")}</option>
          {JOB_STATES.map((state) => (
            <option key={state} value={state}>
              {wordsFor(state)}
            </option>
          ))}
        </select>
        <TimeFilters />
      </div>
      <LoadState of={pages} />
      {jobs?.length === 0 && (
        <Empty title={t("No jobs")}>
          {t(
            route.value.query.size > 0
              ? "None fits the filters."
              : "A call that runs in the background, or that needs a person, is a job.",
          )}
        </Empty>
      )}
      {jobs?.[0] && (
        <HeldRows {...holding}>
          <JobTable jobs={jobs} />
        </HeldRows>
      )}
      <OlderButton of={pages} />
    </>
  );
}

export function ActivityView() {
  const { admin } = me.value.caller;
  const { id } = route.value;
  const tab = id === "jobs" || id === "usage" ? id : "calls";
  const View = admin ? { calls: Calls, jobs: Jobs, usage: Usage }[tab] : Jobs;
  return (
    <div class="detail page" {...usePlace()}>
      {admin ? (
        <Tabs
          label="Activity"
          current={tab === "calls" ? "#/activity" : `#/activity/${tab}`}
          links={{ "#/activity": "Calls", "#/activity/jobs": "Jobs", "#/activity/usage": "Usage" }}
        />
      ) : (
        <h2>{t("Jobs")}</h2>
      )}
      <View />
    </div>
  );
}
