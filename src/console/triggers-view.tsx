import { useMutation } from "@tanstack/preact-query";
import { useState } from "preact/hooks";
import type { Firing } from "../triggers/firing.ts";
import type { TriggerStatus } from "../triggers/status.ts";
import { isObject, parseJson } from "../util/json.ts";
import { api, isRefusal, onceOnly } from "./api.ts";
import { t } from "./language.ts";
import { refresh, useStatus } from "./queries.ts";
import { shortName } from "./session.ts";
import { Empty, Fact, Failure, LoadState, Notice, Time } from "./ui/parts.tsx";
import { State } from "./ui/state.tsx";
import { SteadyButton } from "./ui/steady-button.tsx";

const POLL_MS = 2000;

function RunNow({ name, kind, last }: TriggerStatus) {
  const [body, setBody] = useState("");
  const firing = useMutation({
    mutationFn: () =>
      api<Firing>(`/fire/${encodeURIComponent(name)}`, {
        method: "POST",
        body: body.trim() || undefined,
        headers: onceOnly(),
      }),
    onSettled: () => refresh("status"),
  });
  const isValid = !body.trim() || isObject(parseJson(body));
  const { data, error } = firing;
  return (
    <>
      {kind === "webhook" && (
        <textarea
          class="mono"
          aria-label={t("The webhook's body, as JSON")}
          placeholder={t("The webhook's body, as JSON")}
          value={body}
          onInput={(event) => setBody(event.currentTarget.value)}
        />
      )}
      {!isValid && <p class="violation">{t("Type a JSON object.")}</p>}
      <div class="row">
        <SteadyButton disabled={firing.isPending || !isValid} onClick={() => firing.mutate()}>
          {t("Run now")}
        </SteadyButton>
        {data?.jobId && <a href={`#/calls/${data.jobId}`}>{t("Open the job that it started")}</a>}
        {data?.signalId && <span role="status">{t("The signal was sent.")}</span>}
        {data?.skipped && <span role="status">{t("Its “if” is not met, so nothing was started.")}</span>}
      </div>
      {error?.message !== last?.error?.message && <Failure error={error} />}
      {error && !isRefusal(error) && <p class="hint">{t("It may have fired all the same. See its last run.")}</p>}
    </>
  );
}

function LastRun({ at, outcome, jobId, by }: NonNullable<TriggerStatus["last"]>) {
  return (
    <>
      {jobId ? (
        <a href={`#/calls/${jobId}`}>
          <Time at={at} />
        </a>
      ) : (
        <Time at={at} />
      )}{" "}
      <State name={outcome} /> {by && <span class="muted">{t("by {name}", { name: shortName(by) })}</span>}
    </>
  );
}

function TriggerCard(trigger: TriggerStatus) {
  const { name, description, kind, enabled, cron, timezone, skill, signal } = trigger;
  const { nextAt, waitsFor, last, lacksSecret, unavailable } = trigger;
  return (
    <li class="card stack" aria-label={name}>
      <h3>
        {name} {!enabled && <State name="disabled" />}
      </h3>
      {description && <p class="muted">{description}</p>}
      <dl class="facts">
        <Fact name="Fires">
          {kind === "cron" ? <code>{`${cron} (${timezone})`}</code> : <code>{`POST /triggers/${name}`}</code>}
        </Fact>
        <Fact name={skill ? "Skill" : "Signal"}>
          <code>{skill ?? signal}</code>
        </Fact>
        {kind === "cron" && enabled && !unavailable && (
          <Fact name="Next time">
            {nextAt ? <Time at={nextAt} /> : t("None")}{" "}
            {waitsFor && <a href={`#/calls/${waitsFor}`}>{t("It waits for its last run to end.")}</a>}
          </Fact>
        )}
        {!unavailable && <Fact name="Last run">{last ? <LastRun {...last} /> : t("None")}</Fact>}
      </dl>
      {unavailable && <Notice tone="warn">{t("The database cannot be read, so its times are not known.")}</Notice>}
      {enabled && lacksSecret && (
        <Notice tone="warn">{t("{name} is not set, so every delivery is refused.", { name: lacksSecret })}</Notice>
      )}
      {enabled && <RunNow {...trigger} />}
      <Failure error={last?.error} />
    </li>
  );
}

export function TriggersView() {
  const status = useStatus(POLL_MS);
  const triggers = status.data?.triggers;
  return (
    <div class="detail page narrow">
      <div class="stack tight">
        <h2>{t("Triggers")}</h2>
        <p class="muted">
          {t("Times are in your time zone, {zone}.", { zone: Intl.DateTimeFormat().resolvedOptions().timeZone })}
        </p>
      </div>
      <LoadState of={status} />
      {triggers?.length === 0 && (
        <Empty title={t("No triggers")}>{t("The manifest's schedules and webhooks show here.")}</Empty>
      )}
      <ul class="stack">
        {triggers?.map((trigger) => (
          <TriggerCard key={trigger.name} {...trigger} />
        ))}
      </ul>
    </div>
  );
}
