import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import type { SkillInfo } from "../../core/values/types.ts";
import { pendingFiles } from "../files/file-control.tsx";
import { Field } from "../form/field.tsx";
import { fromJson } from "../form/form-value.ts";
import { t } from "../language.ts";
import { me, shortName } from "../session.ts";
import { Code, Notice } from "../ui/parts.tsx";
import { noteScroll } from "../ui/steady-button.tsx";
import { Curl } from "./curl.tsx";
import { type Draft, draftOf, type Source } from "./draft.ts";
import { RunResult } from "./run-result.tsx";

function SourceNote({ hasGaps, caller, bound = [] }: Source) {
  const names = { caller: shortName(caller ?? ""), you: shortName(me.value.caller.name), names: bound.join(", ") };
  const notes = [
    caller && t("That call was made by {caller}. This one runs as you, {you}.", names),
    caller && bound.length > 0 && t("The service sets {names} for whoever calls, so you get your own.", names),
    hasGaps && t("Long, secret and unfinished values were not kept, and are left out. Fill them in again."),
  ].filter(Boolean);
  return notes.length > 0 ? <Notice tone="warn">{notes.join("\n")}</Notice> : null;
}

function ArgumentsForm({ skill, draft }: { skill: SkillInfo; draft: Draft }) {
  const [raw, run] = [draft.raw.value, draft.run.value];
  const error = run.state === "answered" && !run.outcome.ok ? run.outcome.error : undefined;
  const isBusy = run.state === "running" || pendingFiles.value > 0;
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    if (!isBusy) void draft.send({ asJob: event.submitter?.getAttribute("name") === "job" });
  };
  // A quick skill has answered between the two clicks of a double click, and between the repeats of a held key.
  const refuseRepeat = (event: UIEvent & { repeat?: boolean; key?: string }) =>
    (event.detail > 1 || (event.repeat && event.key === "Enter")) && event.preventDefault();
  return (
    <form class="card stack" onSubmit={submit} onKeyDown={(event) => void refuseRepeat(event)}>
      <div class="row spread">
        <h3>{t("Arguments")}</h3>
        <div class="segments">
          <button type="button" aria-pressed={raw === undefined} onClick={() => draft.showForm()}>
            {t("Form")}
          </button>
          <button type="button" aria-pressed={raw !== undefined} onClick={() => draft.showJson()}>
            JSON
          </button>
        </div>
      </div>
      {skill.examples?.[0] && (
        <div class="row">
          <span class="muted">{t("Examples")}</span>
          {skill.examples.map(({ request, args }, index) => (
            <button key={index} type="button" class="chip" onClick={() => draft.fill(fromJson(args))}>
              {request ?? t("Example {count}", { count: index + 1 })}
            </button>
          ))}
        </div>
      )}
      <SourceNote {...draft.source.value} />
      {raw === undefined ? (
        <Field
          key={draft.fills.value}
          isItem
          isRequired
          root={skill.parameters}
          picks={draft.picks}
          schema={{
            type: "object",
            ...(!skill.parameters.additionalProperties && { properties: {} }),
            ...skill.parameters,
          }}
          name={t("Arguments")}
          path=""
          value={draft.value.value}
          violations={(error?.code === "INVALID_ARGS" && error.details) || []}
          onChange={(next) => {
            draft.value.value = next ?? {};
          }}
        />
      ) : (
        <textarea
          class="mono"
          aria-label={t("Arguments as JSON")}
          rows={8}
          value={raw}
          onInput={({ currentTarget }) => {
            draft.raw.value = currentTarget.value;
          }}
        />
      )}
      <div class="row">
        <button type="submit" class="primary" disabled={isBusy} onClick={(event) => void refuseRepeat(event)}>
          {t("Run")}
        </button>
        <button
          type="submit"
          name="job"
          title={t("A job goes on if you close this page.")}
          disabled={isBusy}
          onClick={(event) => void refuseRepeat(event)}
        >
          {t("Run as a job")}
        </button>
        {run.state === "running" && (
          <button type="button" onClick={() => draft.stop()}>
            {t(draft.isRepeatable ? "Stop" : "Stop waiting")}
          </button>
        )}
      </div>
    </form>
  );
}

export function TrySkill({ id, skill }: { id: string; skill: SkillInfo }) {
  const draft = draftOf(id);
  const { args } = draft;
  const run = draft.run.value;
  const result = useRef<HTMLElement>(null);
  const firstRun = useRef(run);
  useLayoutEffect(() => draft.setSkill(skill), [skill]);
  useEffect(() => {
    if (run === firstRun.current || run.state === "idle" || run.state === "running") return;
    result.current?.scrollIntoView({ block: "nearest" });
    noteScroll();
  }, [run]);
  return (
    <div class="columns">
      <ArgumentsForm skill={skill} draft={draft} />
      <div class="stack">
        <section class="card stack" aria-label={t("Result")} aria-live="polite" ref={result}>
          <RunResult draft={draft} name={skill.name} />
        </section>
        {args !== undefined && <Curl id={id} schema={skill.parameters} args={args} />}
        <details class="card schema">
          <summary>{t("Schema")}</summary>
          <Code>{{ parameters: skill.parameters, returns: skill.returns }}</Code>
        </details>
      </div>
    </div>
  );
}
