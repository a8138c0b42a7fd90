import { tracing } from "../core/call/tracing.ts";
import type { Log } from "../core/values/types.ts";
import type { Settings } from "../settings/settings.ts";
import { isTraceExporter, type TraceExporter } from "../settings/trace-exporter.ts";
import { packageVersion } from "../util/package.ts";
import { causeOf } from "../util/text.ts";

/** Where every copy of the OpenTelemetry API keeps what has been registered. */
const OTEL_API = Symbol.for("opentelemetry.js.api.1");

const hasSdk = () => Reflect.get(globalThis, OTEL_API)?.trace !== undefined;

/** One per process, even if several dispatchers start at once. Resolves to its flush function. */
let ownSdk: Promise<() => Promise<void>> | undefined;

async function startOwnSdk(exporter: TraceExporter, log: Log) {
  const { startSdk } = await import("./otel-sdk.ts");
  let lastCause: string | undefined;
  return startSdk(exporter, (error) => {
    const cause = causeOf(error);
    if (cause !== lastCause) log.warn(`Traces cannot be sent: ${cause}`);
    lastCause = cause;
  });
}

/** Joins the SDK that the host has set up, or else starts one if the OTEL_ variables ask for it. Otherwise it loads no package. */
export async function startTracing({ traceExporter }: Settings, log: Log): Promise<void> {
  if (tracing.tracer) return;
  if (!hasSdk()) {
    if (traceExporter === undefined) return;
    if (!isTraceExporter(traceExporter))
      return void log.warn(`No traces are sent: "${traceExporter}" is not supported. Use OTLP over HTTP.`);
    ownSdk ??= startOwnSdk(traceExporter, log);
  }
  const flush = (await ownSdk) ?? (async () => {});
  const { createTracer } = await import("./otel-tracer.ts");
  tracing.tracer ??= createTracer(packageVersion(), flush);
}
