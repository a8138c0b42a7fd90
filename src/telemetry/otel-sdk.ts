import { setGlobalErrorHandler } from "@opentelemetry/core";
import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import { BatchSpanProcessor, ConsoleSpanExporter, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import type { TraceExporter } from "../settings/trace-exporter.ts";

const EXPORTERS = { "http/protobuf": ProtobufExporter, "http/json": JsonExporter, console: ConsoleSpanExporter };

/** Registers an SDK, which reads the OTEL_ variables itself. Returns a function that flushes pending spans. */
export function startSdk(exporter: TraceExporter, onError: (error: unknown) => void): () => Promise<void> {
  const provider = new NodeTracerProvider({
    resource: defaultResource()
      .merge(resourceFromAttributes({ "service.name": "skill-dispatcher" }))
      .merge(detectResources({ detectors: [envDetector] })),
    spanProcessors: [new BatchSpanProcessor(new EXPORTERS[exporter]())],
  });
  setGlobalErrorHandler(onError);
  provider.register();
  return () => provider.forceFlush().catch(onError);
}
