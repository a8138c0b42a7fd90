import type { Env } from "./env.ts";

const EXPORTERS = ["http/protobuf", "http/json", "console"] as const;

export type TraceExporter = (typeof EXPORTERS)[number];

export const isTraceExporter = (name: string): name is TraceExporter => EXPORTERS.includes(name as TraceExporter);

/** The exporter, or the protocol of OTLP, that OpenTelemetry's variables ask for. */
export function traceExporterIn(env: Env): string | undefined {
  const read = (name: string) => env[`OTEL_${name}`]?.trim().toLowerCase() || undefined;
  const hasEndpoint = read("EXPORTER_OTLP_TRACES_ENDPOINT") ?? read("EXPORTER_OTLP_ENDPOINT");
  const exporter = read("TRACES_EXPORTER") ?? (hasEndpoint ? "otlp" : "none");
  if (exporter === "none" || read("SDK_DISABLED") === "true") return undefined;
  if (exporter !== "otlp") return exporter;
  return read("EXPORTER_OTLP_TRACES_PROTOCOL") ?? read("EXPORTER_OTLP_PROTOCOL") ?? "http/protobuf";
}
