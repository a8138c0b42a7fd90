import { useState } from "preact/hooks";
import type { Job } from "../../core/call/job.ts";
import { parseJson } from "../../util/json.ts";
import { keptAside } from "../aside.ts";
import { t } from "../language.ts";
import { me, shortName } from "../session.ts";
import { Notice } from "../ui/parts.tsx";
import { SteadyButton } from "../ui/steady-button.tsx";
import { DecisionLine } from "./decision.tsx";
import { isOpen, isOwnOrAdmin, isWorkflow } from "./job-store.ts";
import { isPlan } from "./plan.tsx";
import type { Acting } from "./use-action.tsx";

/** Kept by job and step, so that switching views does not lose them. */
const typedReasons = new Map<string, string>();
const takeReason = keptAside("reason", () => [...typedReasons]);

const whyNotApprovable = ({ isOutdated }: Job) =>
  t(
    isOutdated
      ? "Its skill has changed since this call was made, so it cannot be approved. It has to be made again."
      : "Someone else has to approve this.",
  );

function Approval({ job, isBusy, act, isRead }: Acting & { isRead: boolean }) {
  const step = job.waitsAt?.step;
  const subject = `${job.id} ${step}`;
  const [reason, setReason] = useState(() => typedReasons.get(subject) ?? takeReason(subject) ?? "");
  if (job.mayApprove === undefined) return <p class="muted">{t("Loading…")}</p>;
  if (!job.mayApprove && !me.value.caller.admin)
    return (
      <div class="row">
        <span class="muted">{whyNotApprovable(job)}</span>
        {isOwnOrAdmin(job) && !job.isUndoing && <Cancel job={job} isBusy={isBusy} act={act} />}
      </div>
    );
  return (
    <>
      {!job.mayApprove && <Notice tone="plain">{`${whyNotApprovable(job)} ${t("You may deny it.")}`}</Notice>}
      <div class="row">
        <input
          class="grow reason"
          aria-label={t("Reason")}
          placeholder={t("Reason, which the caller sees")}
          maxLength={2000}
          value={reason}
          onInput={({ currentTarget: { value } }) => {
            typedReasons.set(subject, value);
            setReason(value);
          }}
        />
        <div class="row">
          {job.mayApprove && (
            <SteadyButton primary disabled={isBusy || !isRead} onClick={() => act("approve", { reason, step })}>
              {t("Approve")}
            </SteadyButton>
          )}
          <SteadyButton disabled={isBusy} onClick={() => act("deny", { reason, step })}>
            {t("Deny")}
          </SteadyButton>
        </div>
      </div>
      {job.mayApprove && !isRead && <span class="hint">{t("To approve it, show all of it first.")}</span>}
    </>
  );
}

function Question({ job, isBusy, act }: Acting) {
  const [answer, setAnswer] = useState("");
  const { question = "", options = [] } = job.question ?? {};
  const label = t(isPlan(job) ? "What should change?" : "Your answer");
  const send = (text: string) => act("answer", { answer: text, askedAt: job.updatedAt });
  const submit = (event: Event) => {
    event.preventDefault();
    if (!isBusy) send(answer);
  };
  if (!isOwnOrAdmin(job))
    return <p class="muted">{t("It waits for an answer from {name}.", { name: shortName(job.caller) })}</p>;
  return (
    <form class="stack" onSubmit={submit}>
      {!isPlan(job) && <strong class="question">{question}</strong>}
      <div class="row">
        {options.map((option) => (
          <SteadyButton key={option} primary={isPlan(job)} disabled={isBusy} onClick={() => send(option)}>
            {isPlan(job) ? t("Accept the plan") : option}
          </SteadyButton>
        ))}
        <input
          class="grow reason"
          aria-label={label}
          placeholder={label}
          required
          value={answer}
          onInput={(event) => setAnswer(event.currentTarget.value)}
        />
        <button type="submit" class={isPlan(job) ? "" : "primary"} disabled={isBusy}>
          {t("Answer")}
        </button>
      </div>
    </form>
  );
}

const Cancel = ({ isBusy, act }: Acting) => (
  <SteadyButton disabled={isBusy} onClick={() => act("cancel")}>
    {t("Cancel")}
  </SteadyButton>
);

function Resume({ job, isBusy, act }: Acting) {
  const [text, setText] = useState("");
  const result = parseJson(text);
  const step = job.waitsAt?.step;
  return (
    <div class="stack">
      {step && (
        <p class="step-text">{t("Find out whether step {step} took effect. If it did, give its result.", { step })}</p>
      )}
      {step && (
        <div class="row">
          <input
            class="grow reason"
            aria-label={t("Its result, as JSON")}
            placeholder={t("Its result, as JSON")}
            value={text}
            onInput={(event) => setText(event.currentTarget.value)}
          />
          <SteadyButton disabled={isBusy || result === undefined} onClick={() => act("resume", { result, step })}>
            {t("Go on with this result")}
          </SteadyButton>
        </div>
      )}
      <div class="row">
        <SteadyButton disabled={isBusy} onClick={() => act("resume", { retry: true, step })}>
          {t(step ? "Run the step again" : "Resume")}
        </SteadyButton>
        <SteadyButton disabled={isBusy} onClick={() => act("cancel")}>
          {t("Cancel and undo")}
        </SteadyButton>
      </div>
    </div>
  );
}

/** Whatever a person can do about a job in its present state. `isRead` says that all of its arguments are on the screen. */
export function JobActions({ isRead, ...acting }: Acting & { isRead: boolean }) {
  const { job } = acting;
  const isAsking = job.state === "awaiting_approval" || job.state === "awaiting_input";
  const mayCancel = isOpen(job) && isOwnOrAdmin(job) && !isAsking && !job.isUndoing;
  // Under a later request, it would be taken for the answer to that.
  const decision = job.state === "awaiting_approval" ? undefined : job.decision;
  return (
    <>
      {job.state === "awaiting_approval" && <Approval {...acting} isRead={isRead} />}
      {job.state === "awaiting_input" && <Question key={job.updatedAt} {...acting} />}
      {job.state === "interrupted" && isWorkflow(job) && me.value.caller.admin && <Resume {...acting} />}
      {(decision || mayCancel) && (
        <div class="row spread">
          {decision && <DecisionLine {...decision} />}
          {mayCancel && <Cancel {...acting} />}
        </div>
      )}
    </>
  );
}
