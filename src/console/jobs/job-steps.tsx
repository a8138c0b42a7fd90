import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import type { Job, JobStep } from "../../core/call/job.ts";
import { visible } from "../../util/visible.ts";
import { sleep } from "../api.ts";
import { type Phrase, t } from "../language.ts";
import { me } from "../session.ts";
import { Arguments } from "../ui/arguments.tsx";
import { duration, Failure, Time } from "../ui/parts.tsx";
import { State, toneOf } from "../ui/state.tsx";
import { Value } from "../ui/values.tsx";
import { DecisionLine } from "./decision.tsx";
import { isWaiting, loadJob } from "./job-store.ts";

const POLL_MS = 700;
const MAX_INDENT = 3;

/** What a workflow waits for, where that is no person. */
export function StepWaitNote({ job: { state, waitsAt, waitsFor, expiresAt } }: { job: Job }) {
  if (state !== "waiting" || !waitsAt || waitsFor) return null;
  const { step, signal } = waitsAt;
  return (
    <p class="step-text">
      {signal === undefined
        ? t("Step {step} waits for its time.", { step })
        : t("Step {step} waits for the signal {signal}.", { step, signal: visible(JSON.stringify(signal)) })}{" "}
      {expiresAt && (
        <span class="muted">
          {t("Until")} <Time at={expiresAt} />
        </span>
      )}
    </p>
  );
}

const Part = ({ title, children }: { title: Phrase; children: ComponentChildren }) => (
  <details>
    <summary>{t(title)}</summary>
    <div class="stack tight">{children}</div>
  </details>
);

function remarksOn({ items, tries = 0, startedAt, endedAt, state }: JobStep): string {
  const hasRun = startedAt && endedAt && !["skipped", "not_run"].includes(state);
  return [
    items !== undefined && t("Items: {count}", { count: items }),
    tries > 1 && t("Tries: {count}", { count: tries }),
    hasRun && duration(Date.parse(endedAt) - Date.parse(startedAt)),
  ]
    .filter(Boolean)
    .join(" · ");
}

function Step({ step, job }: { step: JobStep; job: Job }) {
  const { id, skill, args, result, error, decision, clipped } = step;
  const isCurrent = job.waitsAt?.step === id;
  const state = isCurrent && isWaiting(job) ? job.state : step.state;
  const indent = Math.min(id.split(/[/[]/).length - 1, MAX_INDENT);
  return (
    <li class={`step ${toneOf(state)} indent-${indent}`} aria-current={isCurrent ? "step" : undefined}>
      <div class="row spread">
        <span class="step-text">
          <code>{id}</code> <State name={state} /> {skill && <span class="muted">{skill}</span>}
        </span>
        <span class="hint">{remarksOn(step)}</span>
      </div>
      {isCurrent && <StepWaitNote job={job} />}
      {decision && <DecisionLine {...decision} />}
      {error && <Failure error={error} />}
      {args !== undefined && (
        <Part title="What it got">{step.items === undefined ? <Arguments args={args} /> : <Value value={args} />}</Part>
      )}
      {result !== undefined && !(decision && !skill) && (
        <Part title="What it gave">
          <Value value={result} />
        </Part>
      )}
      {clipped && <p class="hint">{t("What it got or gave is too large to show.")}</p>}
    </li>
  );
}

/** No event tells of a step, so they are asked for while they run. */
function useLiveSteps({ id, state, steps }: Job): void {
  const isRunning = state === "running" && steps !== undefined;
  useEffect(() => {
    let isWanted = isRunning;
    const follow = async () => {
      for (await sleep(POLL_MS); isWanted; await sleep(POLL_MS))
        if (!document.hidden) await loadJob(id).catch(() => {});
    };
    void follow();
    return () => {
      isWanted = false;
    };
  }, [id, isRunning]);
}

export function JobSteps({ job }: { job: Job }) {
  useLiveSteps(job);
  if (!job.steps?.length) return <StepWaitNote job={job} />;
  return (
    <>
      {job.isUndoing && <p>{t("It has been stopped, and its steps are being undone.")}</p>}
      <ol class="steps" aria-label={t("Steps")}>
        {job.steps.map((step) => (
          <Step key={step.id} step={step} job={job} />
        ))}
      </ol>
      {!me.value.caller.admin && <p class="hint">{t("Only admins see what each step got and gave.")}</p>}
    </>
  );
}
