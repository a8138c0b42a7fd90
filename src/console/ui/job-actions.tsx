import { createContext } from "preact";
import { useContext, useState } from "preact/hooks";
import type { Job } from "../../core/job.ts";
import type { Caller } from "../../core/origin.ts";
import { api } from "../api.ts";
import { Notice } from "./parts.tsx";

/** What `GET /me` says. */
export interface Me {
  caller: Caller;
  model: { ready: boolean; message?: string };
}

export const MeContext = createContext<Me>({ caller: { name: "", admin: false }, model: { ready: false } });

export const isWaiting = (job: Job | undefined): boolean => job?.state.startsWith("awaiting") ?? false;

/** Whatever a person can do about a job in its present state. */
export function JobActions({ job, onDone }: { job: Job; onDone?: () => void }) {
  const { caller } = useContext(MeContext);
  const [error, setError] = useState("");
  const [actedOn, setActedOn] = useState("");
  const [answer, setAnswer] = useState("");
  const [reason, setReason] = useState("");
  const act = (action: string, body?: object) => {
    setActedOn(job.updatedAt);
    api(`/jobs/${job.id}/${action}`, { method: "POST", body: body && JSON.stringify(body) }).then(
      onDone,
      ({ message }) => {
        setError(message);
        setActedOn("");
      },
    );
  };
  const button = (label: string, action: string, body?: object) => (
    <button
      key={label}
      type="button"
      class={action === "approve" ? "primary" : ""}
      disabled={actedOn === job.updatedAt}
      onClick={() => act(action, body)}
    >
      {label}
    </button>
  );
  const submit = (event: Event) => {
    event.preventDefault();
    act("answer", { answer });
  };
  return (
    <>
      {job.state === "awaiting_approval" && (
        <div class="row">
          {/* Whoever sees another's job is an admin or its approver. */}
          {caller.admin || caller.name !== job.caller
            ? [
                button("Approve", "approve", { reason }),
                button("Deny", "deny", { reason }),
                <input
                  key="reason"
                  class="grow"
                  aria-label="Reason"
                  placeholder="Reason (optional)"
                  maxLength={2000}
                  value={reason}
                  onInput={(event) => setReason(event.currentTarget.value)}
                />,
              ]
            : [
                <span key="note" class="muted">
                  Someone else has to approve this.
                </span>,
                button("Cancel", "cancel"),
              ]}
        </div>
      )}
      {job.state === "awaiting_input" && (
        <form class="stack" onSubmit={submit}>
          <strong>{job.question?.question}</strong>
          <div class="row">
            {job.question?.options?.map((option) => button(option, "answer", { answer: option }))}
            <input
              class="grow"
              aria-label="Your answer"
              placeholder="Your answer"
              required
              value={answer}
              onInput={(event) => setAnswer(event.currentTarget.value)}
            />
            <button type="submit" class="primary" disabled={actedOn === job.updatedAt}>
              Answer
            </button>
          </div>
        </form>
      )}
      {["queued", "running"].includes(job.state) &&
        (caller.admin || caller.name === job.caller) &&
        button("Cancel", "cancel")}
      {error && <Notice>{error}</Notice>}
    </>
  );
}
