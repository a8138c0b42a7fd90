import type { FinishedCall } from "../core/call/finished-call.ts";
import { outcomeName } from "../core/call/finished-call.ts";
import type { Usage } from "../core/values/types.ts";
import { TokenCounts } from "./token-counts.ts";

const BUCKETS_MS = [1, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000];

interface Series {
  labels: string;
  outcomes: Map<string, number>;
  /** Non-cumulative counts. The last is the overflow bucket. */
  buckets: number[];
  totalMs: number;
}

/** What other parts count for themselves. */
interface Gauges {
  inFlight: number;
  reloads: { ok: number; failed: number };
}

/**
 * Counts calls for Prometheus. Labels come from records and the error table, never from a caller, and need no
 * escaping. A client library would hash labels on every call, where this adds to a few numbers.
 */
export class Metrics {
  readonly tokens = new TokenCounts();
  readonly #series = new Map<string, Series>();

  readonly record = (finished: FinishedCall): void => {
    const {
      call: { skill },
      durationMs,
    } = finished;
    // Callers choose the names of saved skills, so a series for each would have no bound.
    const group = skill?.record.isSaved && "(saved)";
    const id = group ?? skill?.id ?? "";
    let series = this.#series.get(id);
    if (!series) {
      const labels = `skill="${group ?? skill?.record.name ?? "(unknown)"}",version="${skill?.record.version ?? ""}"`;
      series = { labels, outcomes: new Map(), buckets: Array(BUCKETS_MS.length + 1).fill(0), totalMs: 0 };
      this.#series.set(id, series);
    }
    const outcome = outcomeName(finished);
    series.outcomes.set(outcome, (series.outcomes.get(outcome) ?? 0) + 1);
    let bucket = 0;
    while (durationMs > (BUCKETS_MS[bucket] ?? Infinity)) bucket++;
    (series.buckets[bucket] as number)++;
    series.totalMs += durationMs;
  };

  render({ inFlight, reloads }: Gauges): string {
    const all = [...this.#series.values()];
    const family = (name: string, type: string, help: string, samples: string[]) =>
      `# HELP skills_${name} ${help}\n# TYPE skills_${name} ${type}\n${samples.map((sample) => `skills_${name}${sample}\n`).join("")}`;
    const calls = all.flatMap(({ labels, outcomes }) =>
      [...outcomes].map(([outcome, count]) => `{${labels},outcome="${outcome}"} ${count}`),
    );
    return [
      family("calls_total", "counter", "Calls by skill, version and outcome.", calls),
      family("call_duration_seconds", "histogram", "How long calls took.", all.flatMap(histogram)),
      family("calls_in_flight", "gauge", "Calls under way.", [` ${inFlight}`]),
      family("reloads_total", "counter", "Reloads by outcome.", [
        `{outcome="ok"} ${reloads.ok}`,
        `{outcome="failed"} ${reloads.failed}`,
      ]),
      family("model_tokens_total", "counter", "Tokens that the model used.", byKind(["", this.tokens.total])),
      family(
        "caller_tokens_total",
        "counter",
        "The same, by caller and agent.",
        [...this.tokens.series].flatMap(byKind),
      ),
    ].join("");
  }
}

const byKind = ([labels, { inputTokens, outputTokens }]: [string, Usage]) => [
  `{${labels && `${labels},`}kind="input"} ${inputTokens}`,
  `{${labels && `${labels},`}kind="output"} ${outputTokens}`,
];

function histogram({ labels, buckets, totalMs }: Series): string[] {
  let count = 0;
  const samples = buckets.map((calls, index) => {
    count += calls;
    const bound = BUCKETS_MS[index];
    return `_bucket{${labels},le="${bound === undefined ? "+Inf" : bound / 1000}"} ${count}`;
  });
  return [...samples, `_sum{${labels}} ${totalMs / 1000}`, `_count{${labels}} ${count}`];
}
