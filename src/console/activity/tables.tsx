import type { Job } from "../../core/call/job.ts";
import type { LoggedCall } from "../../telemetry/call-log.ts";
import { ProgressBar } from "../jobs/job-body.tsx";
import { useJob } from "../jobs/job-store.ts";
import { t } from "../language.ts";
import { duration, Person, Time } from "../ui/parts.tsx";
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

const Cells = ({ id, at, skill, caller, state }: Record<"id" | "at" | "skill" | "caller" | "state", string>) => (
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
    <td>
      <State name={state} />
    </td>
  </>
);

export const CallTable = ({ calls }: { calls: LoggedCall[] }) => (
  <table class="card">
    <Head />
    <tbody>
      {calls.map(({ id, time, skill, caller, outcome, error, reason, args, durationMs, event }) => (
        <tr key={id + time + outcome}>
          <Cells id={id} at={time} skill={skill} caller={caller} state={outcome} />
          <td class="wide args">
            {[!event && duration(durationMs), error ?? reason ?? JSON.stringify(args)].filter(Boolean).join(" · ")}
          </td>
        </tr>
      ))}
    </tbody>
  </table>
);

function JobRow({ listed }: { listed: Job }) {
  const { id, createdAt, skill, caller, state, error, args, progress } = useJob(listed);
  return (
    <tr>
      <Cells id={id} at={createdAt} skill={skill} caller={caller} state={state} />
      <td class="wide args">
        {state === "running" ? (
          <ProgressBar progress={progress} />
        ) : (
          (error?.message ?? JSON.stringify(args)?.slice(0, 300))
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
