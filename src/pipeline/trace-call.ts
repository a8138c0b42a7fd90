import type { CallRequest } from "../core/call/call.ts";
import type { CallResult } from "../core/call/call-result.ts";
import { inTrace, type SpanFacts, traced } from "../core/call/tracing.ts";

const WAITS = ["APPROVAL_REQUIRED", "INPUT_REQUIRED"];

function factsOf(name: string, { view, origin, job, isOverMcp }: CallRequest): SpanFacts {
  // A name that no skill has is the caller's own text.
  const skill = view.skill(name);
  const known = skill?.record.name;
  const operation = skill?.code.agent ? "invoke_agent" : "execute_tool";
  const method = isOverMcp ? "tools/call" : undefined;
  const ownKind = job ? "CONSUMER" : "INTERNAL";
  return {
    name: `${method ?? operation} ${known ?? ""}`.trim(),
    kind: method ? "SERVER" : ownKind,
    attributes: {
      "gen_ai.operation.name": operation,
      "gen_ai.tool.name": known,
      "gen_ai.agent.name": skill?.code.agent && known,
      "gen_ai.conversation.id": origin.threadId,
      "mcp.method.name": method,
      "skills.job.id": job?.id,
    },
  };
}

/** Makes a call in a span, which all that the call goes on to do has as its parent. */
export const traceCall = (name: string, request: CallRequest, call: (request: CallRequest) => Promise<CallResult>) =>
  traced(
    request.origin,
    () => factsOf(name, request),
    async (span) => {
      const result = await call({ ...request, origin: inTrace(request.origin, span?.context) });
      const code = result.ok ? undefined : result.error.code;
      span?.add({
        "gen_ai.tool.call.id": result.callId,
        "skills.version": result.version,
        "skills.job.id": result.job?.id,
        "error.type": WAITS.includes(`${code}`) ? undefined : code,
      });
      return result;
    },
  );
