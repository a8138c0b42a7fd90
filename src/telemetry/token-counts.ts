import type { TokenSpend, Usage } from "../core/values/types.ts";

/** Each user who signs in is a caller. Past this many series, the rest are counted together. */
const MAX_SERIES = 1000;

const escaped = (label: string) => label.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n");

/** The model's tokens since the start. */
export class TokenCounts {
  readonly total: Usage = { inputTokens: 0, outputTokens: 0 };
  /** By Prometheus labels. */
  readonly series = new Map<string, Usage>();

  readonly record = ({ caller, agent = "", inputTokens, outputTokens }: TokenSpend): void => {
    const labelsOf = (name: string) => `caller="${escaped(name)}",agent="${agent}"`;
    const hasRoom = this.series.size < MAX_SERIES || this.series.has(labelsOf(caller));
    const labels = labelsOf(hasRoom ? caller : "(others)");
    const own = this.series.get(labels) ?? { inputTokens: 0, outputTokens: 0 };
    this.series.set(labels, own);
    for (const usage of [own, this.total]) {
      usage.inputTokens += inputTokens;
      usage.outputTokens += outputTokens;
    }
  };
}
