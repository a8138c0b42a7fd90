import { useContext } from "preact/hooks";
import type { Job } from "../../core/job.ts";
import type { LoggedCall } from "../../log/call-log.ts";
import { type Loaded, setQuery, useApi, useRoute } from "../hooks.ts";
import { isWaiting, JobActions, MeContext } from "../ui/job-actions.tsx";
import { Code, duration, Empty, LoadState, State, Time } from "../ui/parts.tsx";
import { Charts } from "./charts.tsx";

const [FETCHED_CALLS, SHOWN_CALLS] = [2000, 50];

export type JobList = Loaded<{ jobs: Job[] }>;

/** A list leaves out large arguments, and nothing can be approved before they are shown. */
function Decision({ listed }: { listed: Job }) {
  const whole = useApi<{ job: Job }>(listed.clipped ? `/jobs/${listed.id}?at=${listed.updatedAt}` : undefined);
  const job = listed.clipped ? whole.data?.job : listed;
  if (!job) return <LoadState of={whole} />;
  return (
    <>
      <Code>{job.args}</Code>
      <JobActions job={job} />
    </>
  );
}

function JobCard({ job }: { job: Job }) {
  const { progress } = job;
  return (
    <li class="card stack">
      <div class="row spread">
        <span class="row">
          <code>{job.skill}</code>
          <State name={job.state} />
          <span class="muted">
            {job.caller} · <Time at={job.createdAt} />
            {job.decision && ` · ${job.decision.approved ? "approved" : "denied"} by ${job.decision.by}`}
          </span>
        </span>
        {!isWaiting(job) && <JobActions job={job} />}
      </div>
      {isWaiting(job) && <Decision listed={job} />}
      {job.state === "running" && (
        <div class="row">
          {progress?.total ? (
            <progress aria-label="Progress" value={progress.done} max={progress.total} />
          ) : (
            <progress aria-label="Progress" />
          )}
          <span class="muted">{progress?.message?.trim().split("\n").at(-1)}</span>
        </div>
      )}
      {job.error && <p class="muted">{job.error.message}</p>}
    </li>
  );
}

function CallTable({ calls }: { calls: LoggedCall[] }) {
  if (calls.length === 0) return <Empty title="No calls">None has been made yet, or none fits the filters.</Empty>;
  return (
    <table class="card">
      <thead>
        <tr>
          <th class="wide">Time</th>
          <th>Skill</th>
          <th class="wide">Caller</th>
          <th>Outcome</th>
          <th>Took</th>
          <th class="wide">Arguments</th>
        </tr>
      </thead>
      <tbody>
        {calls.slice(0, SHOWN_CALLS).map((call) => (
          <tr key={call.id + call.time}>
            <td class="wide muted">
              <Time at={call.time} />
            </td>
            <td>
              <code>{call.skill}</code>
            </td>
            <td class="wide">{call.caller}</td>
            <td title={call.error ?? call.reason}>
              <State name={call.outcome} />
            </td>
            <td>{duration(call.durationMs)}</td>
            <td class="wide args" title={JSON.stringify(call.args)}>
              {JSON.stringify(call.args)}
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function ActivityView({ waiting }: { waiting: Job[] }) {
  const { query } = useRoute();
  const { admin } = useContext(MeContext).caller;
  const jobs: JobList = useApi("/jobs?limit=20", ["job"]);
  const running: JobList = useApi("/jobs?state=running", ["job"]);
  const calls = useApi<{ calls: LoggedCall[] }>(
    admin ? `/calls?limit=${FETCHED_CALLS}&${query}` : undefined,
    ["job"],
    3000,
  );
  const others = [
    ...new Map([...(running.data?.jobs ?? []), ...(jobs.data?.jobs ?? [])].map((job) => [job.id, job])).values(),
  ].filter((job) => !isWaiting(job));
  const filter = (name: string) => ({
    value: query.get(name) ?? "",
    onChange: ({ currentTarget }: { currentTarget: { value: string } }) => setQuery(name, currentTarget.value.trim()),
  });
  return (
    <div class="detail page">
      {calls.data && (
        <Charts
          calls={calls.data.calls.filter(({ outcome, event }) => outcome !== event)}
          isPartial={calls.data.calls.length >= FETCHED_CALLS}
        />
      )}
      <div class="columns">
        <section class="stack" aria-label="Waiting for a person">
          <h2>Waiting for a person</h2>
          {waiting.length === 0 && (
            <Empty title="Nothing waits">Calls that need approval or an answer show here.</Empty>
          )}
          <ul class="stack">
            {waiting.map((job) => (
              <JobCard key={job.id} job={job} />
            ))}
          </ul>
        </section>
        <section class="stack" aria-label="Jobs">
          <h2>Jobs</h2>
          <LoadState of={jobs} />
          {jobs.data && others.length === 0 && (
            <Empty title="No jobs">A call with “Prefer: respond-async” becomes one.</Empty>
          )}
          <ul class="stack">
            {others.map((job) => (
              <JobCard key={job.id} job={job} />
            ))}
          </ul>
        </section>
      </div>
      <section class="stack" aria-label="Recent calls">
        <div class="row spread">
          <h2>Recent calls</h2>
          {admin && (
            <div class="row">
              <input aria-label="Skill" placeholder="Skill" {...filter("skill")} />
              <input aria-label="Caller" placeholder="Caller" {...filter("caller")} />
              <select aria-label="Outcome" {...filter("outcome")}>
                <option value="">Any outcome</option>
                <option value="ok">Succeeded</option>
                <option value="error">Failed</option>
              </select>
            </div>
          )}
        </div>
        {admin ? (
          <LoadState of={calls} />
        ) : (
          <Empty title="For admins">Use an admin's key to see everyone's calls.</Empty>
        )}
        {calls.data && <CallTable calls={calls.data.calls} />}
      </section>
    </div>
  );
}
