import { useQuery } from "@tanstack/preact-query";
import { useState } from "preact/hooks";
import type { SkillStats, Stats } from "../../telemetry/stats.ts";
import type { Count } from "../../telemetry/tally.ts";
import { api, withQuery } from "../api.ts";
import { type Phrase, t } from "../language.ts";
import { route, setQuery } from "../route.ts";
import { Badge, duration, Empty, LoadState, ShowMore, Time } from "../ui/parts.tsx";

const PAGE = 100;
const PATIENCE_MS = 60_000;
const DAY_MS = 86_400_000;
const SPANS: Record<string, Phrase> = { "": "The whole log", 1: "The last day", 7: "The last week" };

const Counts = ({ title, counts }: { title?: Phrase; counts: Count[] }) => (
  <>
    {counts.map(({ text, count }) => (
      <p key={text} class="hint">
        {title && t(title)} {count} × <code>{text}</code>
      </p>
    ))}
  </>
);

function SkillCard({ skill, calls, failures, repairs, durationMs, isUnlisted, ...commonest }: SkillStats) {
  return (
    <li class="card stack tight" aria-label={skill}>
      <div class="row spread">
        <h3>
          <a href={withQuery("#/activity", { q: skill })}>{skill}</a>{" "}
          {isUnlisted && <Badge>{t("Not in the manifest")}</Badge>}
        </h3>
        <span class="row tight">
          <Badge>{t("Calls: {count}", { count: calls })}</Badge>
          {failures > 0 && <Badge tone="bad">{t("Failures: {count}", { count: failures })}</Badge>}
          {repairs > 0 && <Badge tone="warn">{t("Repairs: {count}", { count: repairs })}</Badge>}
        </span>
      </div>
      {durationMs && (
        <p class="hint">
          {t("Half within {p50}, and 95% within {p95}", {
            p50: duration(durationMs.p50),
            p95: duration(durationMs.p95),
          })}
        </p>
      )}
      <Counts title="Failed" counts={commonest.errors} />
      <Counts title="Wrong arguments" counts={commonest.violations} />
      <Counts title="Repaired" counts={commonest.repaired} />
    </li>
  );
}

function Sums({ from, skills, unknown }: Stats) {
  const [count, setCount] = useState(PAGE);
  const used = skills.filter(({ lastAt }) => lastAt);
  const unused = skills.filter(({ lastAt }) => !lastAt).map(({ skill }) => skill);
  return (
    <>
      {from ? (
        <p class="hint">
          {t("Counted from")} <Time at={from} />
        </p>
      ) : (
        <Empty title={t("No calls")} />
      )}
      <ul class="stack">
        {used.slice(0, count).map((each) => (
          <SkillCard key={each.skill} {...each} />
        ))}
      </ul>
      <ShowMore shown={count} all={used.length} onClick={() => setCount(count + PAGE)} />
      {unknown.length > 0 && (
        <section class="card stack tight" aria-label={t("No such skill")}>
          <h3>{t("No such skill")}</h3>
          <Counts counts={unknown} />
        </section>
      )}
      {unused.length > 0 && (
        <section class="card stack tight" aria-label={t("Not used")}>
          <h3>{t("Not used")}</h3>
          <p class="mono">{unused.join(", ")}</p>
        </section>
      )}
    </>
  );
}

export function Usage() {
  const days = route.value.query.get("days") ?? "";
  const since = () => (Number(days) > 0 ? new Date(Date.now() - Number(days) * DAY_MS).toJSON() : undefined);
  // Under a name of its own, since each fetch reads the whole log.
  const stats = useQuery({
    queryKey: ["stats", days],
    queryFn: () => api<Stats>(withQuery("/calls/stats", { since: since() }), { patienceMs: PATIENCE_MS }),
  });
  return (
    <>
      <div class="row">
        <select aria-label={t("Time")} value={days} onInput={(event) => setQuery("days", event.currentTarget.value)}>
          {Object.entries(SPANS).map(([value, name]) => (
            <option key={value} value={value}>
              {t(name)}
            </option>
          ))}
        </select>
        <button type="button" disabled={stats.isFetching} onClick={() => stats.refetch()}>
          {t("Update")}
        </button>
      </div>
      <LoadState of={stats} />
      {stats.data && <Sums {...stats.data} />}
    </>
  );
}
