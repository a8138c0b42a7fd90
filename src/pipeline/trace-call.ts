import type { CallRequest } from "../core/call/call.ts";
import { runningJobIn } from "../core/call/mode.ts";
import { inTrace, type SpanInfo, traced } from "../core/call/tracing.ts";
import type { Outcome } from "../core/call/waiting.ts";

function factsOf(name: string, request: CallRequest): SpanInfo {
  const { view, origin, mcpMethod: method } = request;
  const job = runningJobIn(request);
  // A name that no skill has is the caller's own text.
  const skill = view.skill(name);
  const known = skill?.record.name;
  const operation = skill?.code.agent ? "invoke_agent" : "execute_tool";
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
export const traceCall = (name: string, request: CallRequest, call: (request: CallRequest) => Promise<Outcome>) =>
  traced(
    request.origin,
    () => factsOf(name, request),
    async (span) => {
      const result = await call({ ...request, origin: inTrace(request.origin, span?.context) });
      span?.add({
        "gen_ai.tool.call.id": result.callId,
        "skills.version": result.version,
        "skills.job.id": result.job?.id,
        "error.type": result.ok === false ? result.error.code : undefined,
      });
      return result;
    },
  );
