import type { ComponentChildren } from "preact";
import type { Job } from "../../core/call/job.ts";
import { AccountPrompt } from "../accounts/account-prompt.tsx";
import { JobBody, JobState, ProgressBar } from "../jobs/job-body.tsx";
import { isWaiting, useJob } from "../jobs/job-store.ts";
import { t } from "../language.ts";
import { me } from "../session.ts";
import { Arguments } from "../ui/arguments.tsx";
import { State } from "../ui/state.tsx";
import { Outcome } from "../ui/values.tsx";
import type { ShownCall } from "./messages.ts";

interface Props {
  call: ShownCall;
  isRunning: boolean;
  onDecided(): void;
  /** Absent where the conversation has moved on, or is running. */
  onConnected?: (account: string) => void;
}

const Heading = ({ skill, id, children }: { skill: string; id?: string; children: ComponentChildren }) => (
  <div class="row spread">
    <span>
      <code>{skill}</code> {children}
    </span>
    {id && <a href={`#/calls/${id}`}>{t("Details")}</a>}
  </div>
);

function LiveJob({ seen, onDecided }: { seen: Job; onDecided(): void }) {
  const job = useJob(seen, "all");
  return (
    <>
      <Heading skill={job.skill} id={job.id}>
        <JobState job={job} />
      </Heading>
      <JobBody job={job} onDone={onDecided} />
    </>
  );
}

function stateOf(call: ShownCall, isRunning: boolean): string {
  if (call.ok !== undefined) return call.ok ? "ok" : call.error.code;
  // A call has its arguments from the moment that it begins.
  return isRunning && call.args !== undefined ? "running" : "not started";
}

export function CallCard({ call, isRunning, onDecided, onConnected }: Props) {
  const { job } = call;
  const live = job && <LiveJob key={job.id} seen={job} onDecided={onDecided} />;
  if (job?.skill === call.skill) return <div class="card call stack">{live}</div>;
  const state = job && isWaiting(job) ? "paused" : stateOf(call, isRunning);
  const account = call.ok === false && !job ? call.error.account : undefined;
  return (
    <div class="card call stack">
      <Heading skill={call.skill} id={call.ok !== undefined && me.value.caller.admin ? call.callId : undefined}>
        <State name={state} />
      </Heading>
      {call.args !== undefined && <Arguments args={call.args} />}
      {state === "running" && <ProgressBar progress={call.progress} />}
      {call.ok !== undefined && !account && <Outcome of={call} />}
      {account && (
        <AccountPrompt name={account}>
          {onConnected && (
            <button type="button" class="primary" onClick={() => onConnected(account)}>
              {t("Go on")}
            </button>
          )}
        </AccountPrompt>
      )}
      {/* The job of a nested agent or of code is for another call than the card's own. */}
      {live && <div class="card stack">{live}</div>}
    </div>
  );
}
