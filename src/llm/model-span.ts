import type { SpanInfo } from "../core/call/tracing.ts";

export const modelSpan = (operation: "chat" | "embeddings", model: string | undefined): SpanInfo => ({
  name: `${operation} ${model}`,
  kind: "CLIENT",
  // The conventions name the API that is spoken, whoever serves it.
  attributes: { "gen_ai.operation.name": operation, "gen_ai.provider.name": "openai", "gen_ai.request.model": model },
});
