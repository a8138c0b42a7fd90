import type { Job } from "../../core/call/job.ts";
import { isObject, type Json } from "../../util/json.ts";
import { t } from "../language.ts";
import { Markdown } from "../ui/markdown.tsx";

export const isPlan = ({ skill }: { skill: string }) => skill === "exit_plan_mode";

/** What a person made of a plan. Undefined until its result is known. */
export function verdictOn(job: { skill: string; result?: Json }): { accepted: boolean; feedback?: string } | undefined {
  if (!isPlan(job) || !isObject(job.result)) return undefined;
  const { accepted, feedback } = job.result;
  return { accepted: accepted === true, feedback: typeof feedback === "string" ? feedback : undefined };
}

/** A plan's call succeeds once it is answered, whatever the answer. */
export function stateOf(job: { skill: string; state: string; result?: Json }): string {
  if (!isPlan(job) || !["succeeded", "ok"].includes(job.state)) return job.state;
  const verdict = verdictOn(job);
  return verdict ? `plan ${verdict.accepted ? "accepted" : "refused"}` : "answered";
}

export function Plan({ job }: { job: Job }) {
  const verdict = verdictOn(job);
  return (
    <>
      <Markdown text={`${job.args?.plan ?? ""}`} />
      {verdict?.accepted === false && (
        <p class="muted question">
          {verdict.feedback === undefined
            ? t("A later plan has replaced this one.")
            : t("The answer: {answer}", { answer: verdict.feedback })}
        </p>
      )}
    </>
  );
}
