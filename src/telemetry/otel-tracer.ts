import {
  type Context,
  context,
  defaultTextMapGetter,
  defaultTextMapSetter,
  ROOT_CONTEXT,
  SpanKind,
  SpanStatusCode,
  trace,
} from "@opentelemetry/api";
import { W3CTraceContextPropagator } from "@opentelemetry/core";
import type { Attributes, TraceContext, Tracer } from "../core/call/tracing.ts";

/** Baggage is left out, since it may hold anything, and what is carried is stored with jobs and sent to other services. */
const propagator = new W3CTraceContextPropagator();

const contextIn = (carrier: object | undefined) => propagator.extract(ROOT_CONTEXT, carrier, defaultTextMapGetter);

function carrierOf(source: Context): TraceContext | undefined {
  const carrier = {};
  propagator.inject(source, carrier, defaultTextMapSetter);
  return "traceparent" in carrier ? (carrier as TraceContext) : undefined;
}

/** Gives its spans to whichever SDK is registered. */
export function createTracer(version: string, flush: Tracer["flush"]): Tracer {
  const tracer = trace.getTracer("skill-dispatcher", version);
  return {
    flush,
    active: () => carrierOf(context.active()),
    read: (carrier) => carrierOf(contextIn(carrier)),
    async span(parent, { name, kind, attributes }, work) {
      const span = tracer.startSpan(name, { kind: SpanKind[kind], attributes }, contextIn(parent));
      const inside = trace.setSpan(ROOT_CONTEXT, span);
      const add = (more: Attributes) => {
        span.setAttributes(more);
        if (more["error.type"]) span.setStatus({ code: SpanStatusCode.ERROR });
      };
      try {
        return await context.with(inside, () => work({ context: carrierOf(inside), add }));
      } catch (error) {
        // Its message may quote an argument.
        const { code, name: type } = Object(error);
        add({ "error.type": typeof code === "string" ? code : (type ?? "_OTHER") });
        throw error;
      } finally {
        span.end();
      }
    },
  };
}
