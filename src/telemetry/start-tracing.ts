import { tracing } from "../core/call/tracing.ts";
import type { Log } from "../core/values/types.ts";
import type { Settings } from "../settings/settings.ts";
import { isTraceExporter, type TraceExporter } from "../settings/trace-exporter.ts";
import { packageVersion, requireBundle } from "../util/package.ts";
import { causeOf } from "../util/text.ts";

/** Where every copy of the OpenTelemetry API keeps what has been registered. */
const OTEL_API = Symbol.for("opentelemetry.js.api.1");

const hasSdk = () => Reflect.get(globalThis, OTEL_API)?.trace !== undefined;

function startOwnSdk(exporter: TraceExporter, log: Log) {
  const { startSdk } = requireBundle<typeof import("./otel-sdk.ts")>("otel-sdk");
  let lastCause: string | undefined;
  return startSdk(exporter, (error) => {
    const cause = causeOf(error);
    if (cause !== lastCause) log.warn(`Traces cannot be sent: ${cause}`);
    lastCause = cause;
  });
}

/** Joins the SDK that the host has set up, or else starts one if the OTEL_ variables ask for it. */
export function startTracing({ traceExporter }: Settings, log: Log): void {
  if (tracing.tracer) return;
  let flush = async () => {};
  if (!hasSdk()) {
    if (traceExporter === undefined) return;
    if (!isTraceExporter(traceExporter))
      return void log.warn(`No traces are sent: "${traceExporter}" is not supported. Use OTLP over HTTP.`);
    flush = startOwnSdk(traceExporter, log);
  }
  const { createTracer } = requireBundle<typeof import("./otel-tracer.ts")>("otel-tracer");
  tracing.tracer = createTracer(packageVersion(), flush);
}
