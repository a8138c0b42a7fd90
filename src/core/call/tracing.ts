// Spans, where OpenTelemetry is on. A span's parent travels in the call's origin, and not in the async context, which a
// worker's pipe or the job queue would mix up between callers.

/** W3C trace context, under the names that HTTP headers and MCP's `_meta` give it. */
export type TraceContext = { traceparent: string; tracestate?: string };

export type Attributes = Record<string, string | number | undefined>;

/** None of it may hold an argument, a result or a secret. */
export interface SpanInfo {
  name: string;
  kind: "INTERNAL" | "SERVER" | "CLIENT" | "CONSUMER";
  attributes: Attributes;
}

export interface Span {
  /** For its children, here or in another service. */
  readonly context: TraceContext | undefined;
  /** An `error.type` among them marks it as failed. */
  add(attributes: Attributes): void;
}

export interface Tracer {
  span<T>(parent: TraceContext | undefined, facts: SpanInfo, work: (span: Span) => Promise<T>): Promise<T>;
  /** That of the span in which the present code runs. */
  active(): TraceContext | undefined;
  /** The context in headers or `_meta`, if it is well-formed. */
  read(carrier: object | undefined): TraceContext | undefined;
  flush(): Promise<void>;
}

/** One for the process, as OpenTelemetry's own state is. */
export const tracing: { tracer?: Tracer } = {};

/** `work` gets no span where tracing is off. */
export function traced<T>(
  { trace }: { trace?: TraceContext },
  facts: () => SpanInfo,
  work: (span?: Span) => Promise<T>,
): Promise<T> {
  return tracing.tracer ? tracing.tracer.span(trace, facts(), work) : work();
}

/** An origin whose calls become the children of a span. */
export const inTrace = <Origin extends object>(origin: Origin, trace: TraceContext | undefined): Origin =>
  trace ? { ...origin, trace } : origin;
