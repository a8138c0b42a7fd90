import { inTrace, type SpanFacts, traced } from "../core/call/tracing.ts";
import type { Visitor } from "../core/call/visitor.ts";

/** One span around a model's requests and the calls that it chooses, where no agent's skill gives them one. */
export function traceTurn<T>(name: "skills" | "route", visitor: Visitor, work: (visitor: Visitor) => Promise<T>) {
  const { origin } = visitor;
  const facts = (): SpanFacts => ({
    name: `invoke_agent ${name}`,
    kind: "INTERNAL",
    attributes: {
      "gen_ai.operation.name": "invoke_agent",
      "gen_ai.agent.name": name,
      "gen_ai.conversation.id": origin.threadId,
    },
  });
  return traced(origin, facts, (span) => work({ ...visitor, origin: inTrace(origin, span?.context) }));
}
