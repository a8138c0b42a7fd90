import type { LoggedCall } from "../../telemetry/call-log.ts";
import { t } from "../language.ts";
import { useApi } from "../queries.ts";
import { duration } from "../ui/parts.tsx";

const BARS = 30;
const MAX_CALLS = 2000;
const LONGEST_SPAN_MS = 15 * 60_000;

const median = (calls: LoggedCall[]) =>
  calls.map(({ durationMs }) => durationMs).sort((a, b) => a - b)[calls.length >> 1] ?? 0;
/** Only the codes of errors are in capitals. */
const failures = (calls: LoggedCall[]) => calls.filter(({ outcome }) => /^[A-Z]/.test(outcome)).length;

function Chart({ title, figure, values, tone }: { title: string; figure: string; values: number[]; tone: string }) {
  const highest = Math.max(...values) || 1;
  const heights = values.map((value) => Math.max(1, (40 * value) / highest));
  return (
    <figure class="card chart">
      <figcaption>
        <span class="muted">{title}</span>
        <strong>{figure}</strong>
      </figcaption>
      <svg
        viewBox={`0 0 ${BARS * 10} 40`}
        preserveAspectRatio="none"
        role="img"
        aria-label={t("{title} over time", { title })}
      >
        {heights.map((height, index) => (
          <rect
            key={index}
            class={values[index] ? tone : undefined}
            x={index * 10}
            y={40 - height}
            width={8}
            height={height}
          />
        ))}
      </svg>
    </figure>
  );
}

export function Charts() {
  const { data } = useApi<{ calls: LoggedCall[]; nextCursor?: string }>(`/calls?ended=true&limit=${MAX_CALLS}`, 5000);
  // With more calls than these, the charts cover only the time since the oldest.
  const { calls = [], nextCursor: isPartial } = data ?? {};
  const ageOf = (call?: LoggedCall) => Math.max(0, Date.now() - Date.parse(call?.time ?? ""));
  const spanMs = isPartial && calls.length > 0 ? Math.min(LONGEST_SPAN_MS, ageOf(calls.at(-1)) + 1) : LONGEST_SPAN_MS;
  const bars = Array.from({ length: BARS }, (): LoggedCall[] => []);
  for (const call of calls) bars[BARS - 1 - Math.floor((ageOf(call) / spanMs) * BARS)]?.push(call);
  const recent = bars.flat();
  const known = (figure: string) => (data ? figure : "–");
  const span =
    spanMs < 60_000
      ? t("{count} s", { count: Math.ceil(spanMs / 1000) })
      : t("{count} min", { count: Math.round(spanMs / 60_000) });
  return (
    <div class="charts">
      <Chart
        title={t("Calls a minute, last {span}", { span })}
        figure={known(((recent.length * 60_000) / spanMs).toFixed(1))}
        values={bars.map(({ length }) => length)}
        tone="info"
      />
      <Chart
        title={t("Failures")}
        figure={known(`${Math.round((100 * failures(recent)) / (recent.length || 1))}%`)}
        values={bars.map(failures)}
        tone="bad"
      />
      <Chart title={t("Typical time")} figure={known(duration(median(recent)))} values={bars.map(median)} tone="good" />
    </div>
  );
}
