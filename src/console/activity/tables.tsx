import type { ComponentChildren } from "preact";
import type { Job } from "../../core/call/job.ts";
import type { LoggedCall } from "../../telemetry/call-log.ts";
import { errorText } from "../error-text.ts";
import { JobState, ProgressBar } from "../jobs/job-body.tsx";
import { useJob } from "../jobs/job-store.ts";
import { stateOf } from "../jobs/plan.tsx";
import { t } from "../language.ts";
import { shortName } from "../session.ts";
import { Badge, duration, Person, Time } from "../ui/parts.tsx";
import { State } from "../ui/state.tsx";

const Head = () => (
  <thead>
    <tr>
      <th>{t("Time")}</th>
      <th>{t("Skill")}</th>
      <th class="wide">{t("Caller")}</th>
      <th>{t("Outcome")}</th>
      <th class="wide">{t("Details")}</th>
    </tr>
  </thead>
);

type Row = Record<"id" | "at" | "skill" | "caller", string> & { children: ComponentChildren };

const Cells = ({ id, at, skill, caller, children }: Row) => (
  <>
    <td class="muted">
      <Time at={at} />
    </td>
    <td>
      <a href={`#/calls/${id}`}>{skill}</a>
    </td>
    <td class="wide">
      <Person name={caller} />
    </td>
    <td>{children}</td>
  </>
);

/** An action on a job is somebody's, and seldom its caller's. */
export function CallState({ call: { skill, outcome, event, by, repairs } }: { call: LoggedCall }) {
  const isAction = event !== undefined && !["requested", "expired"].includes(event);
  return (
    <>
      <State name={stateOf({ skill, state: outcome })} /> {repairs && <Badge tone="warn">{t("Repaired")}</Badge>}
      {isAction && <span class="hint">{by ? t("by {name}", { name: shortName(by) }) : t("by the service")}</span>}
    </>
  );
}

function detailsOf({ outcome, error, reason, args, durationMs, event }: LoggedCall): string {
  const cause = error && errorText({ code: outcome, message: error });
  return [!event && duration(durationMs), cause ?? reason ?? JSON.stringify(args)].filter(Boolean).join(" · ");
}

/** In one call's history, each line names whoever acted, so the call's own caller is left out beside them. */
export const CallTable = ({ calls, isHistory }: { calls: LoggedCall[]; isHistory?: boolean }) => (
  <table class="card">
    <Head />
    <tbody>
      {calls.map((call) => (
        <tr key={call.id + call.time + call.outcome}>
          <Cells
            {...call}
            at={call.time}
            caller={isHistory && call.event && call.event !== "requested" ? "" : call.caller}
          >
            <CallState call={call} />
            {isHistory && call.reason && <p class="hint narrow-only">{call.reason}</p>}
          </Cells>
          <td class="wide args" title={detailsOf(call)}>
            {detailsOf(call)}
          </td>
        </tr>
      ))}
    </tbody>
  </table>
);

function JobRow({ listed }: { listed: Job }) {
  const job = useJob(listed);
  const { createdAt, state, error, args, progress } = job;
  return (
    <tr>
      <Cells {...job} at={createdAt}>
        <JobState job={job} />
      </Cells>
      <td class="wide args">
        {state === "running" ? (
          <ProgressBar progress={progress} />
        ) : error ? (
          errorText(error)
        ) : (
          JSON.stringify(args)?.slice(0, 300)
        )}
      </td>
    </tr>
  );
}

export const JobTable = ({ jobs }: { jobs: Job[] }) => (
  <table class="card">
    <Head />
    <tbody>
      {jobs.map((job) => (
        <JobRow key={job.id} listed={job} />
      ))}
    </tbody>
  </table>
);
