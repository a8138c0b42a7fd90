import type { Requester } from "../core/call/requester.ts";
import { inTrace, type SpanInfo, traced } from "../core/call/tracing.ts";

/** One span around a model's requests and the calls that it chooses, where no agent's skill gives them one. */
export function traceTurn<T>(
  name: "skills" | "route",
  requester: Requester,
  work: (requester: Requester) => Promise<T>,
) {
  const { origin } = requester;
  const facts = (): SpanInfo => ({
    name: `invoke_agent ${name}`,
    kind: "INTERNAL",
    attributes: {
      "gen_ai.operation.name": "invoke_agent",
      "gen_ai.agent.name": name,
      "gen_ai.conversation.id": origin.threadId,
    },
  });
  return traced(origin, facts, (span) => work({ ...requester, origin: inTrace(origin, span?.context) }));
}
