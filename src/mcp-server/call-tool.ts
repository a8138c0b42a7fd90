import { type CallRequest, DEFAULT_TIMEOUT_MS } from "../core/call/call.ts";
import { hasEnded } from "../core/call/job.ts";
import { ASYNC, DIRECT, DRY_RUN } from "../core/call/mode.ts";
import { explain } from "../core/call/outcome.ts";
import { toResult } from "../core/call/waiting.ts";
import type { JsonObject } from "../util/json.ts";
import { accountRequestFor } from "./account-request.ts";
import { WAIT_FOR_JOB, type WaitRequest } from "./helper-tools.ts";
import type { Peer } from "./peer.ts";
import { toolResult } from "./tool-result.ts";
import { respondWithOpenJob, type ToolAnswer, waitForJob } from "./waiting.ts";

export interface ToolCall extends Pick<CallRequest, "view" | "signal" | "onProgress"> {
  name: string;
  args: unknown;
  /** The call came through `call_skill`, which has no output schema. */
  isInner?: boolean;
}

/** A `tools/call`, whether or not it came through the SDK. Never rejects. */
export async function callTool(
  peer: Peer,
  { name, args, view, signal, onProgress, isInner }: ToolCall,
): Promise<ToolAnswer> {
  const { service, origin } = peer;
  const known = view.skill(name);
  const isLong = peer.supportsTasks && (known?.record.timeoutMs ?? 0) > DEFAULT_TIMEOUT_MS;
  let meta: JsonObject | undefined;
  const outcome = await service.pipeline.dispatch(name, args, {
    origin,
    view,
    signal,
    onProgress,
    author: "model",
    mode: isLong ? ASYNC : DIRECT,
    mcpMethod: "tools/call",
    onResultMeta: (sent) => (meta = sent),
  });
  if (outcome.job && !hasEnded(outcome.job)) return respondWithOpenJob(peer, outcome.job, outcome);
  const accountRequest = outcome.ok === false && accountRequestFor(peer, outcome.error);
  if (accountRequest) return accountRequest;
  // The call may have waited for a server's skills.
  const skill = known ?? peer.scope.view().skill(name);
  return toolResult(peer, toResult(outcome), skill, isInner ? undefined : skill?.record.returns, meta);
}

export async function callWaitForJob(peer: Peer, { args, view }: ToolCall, signal: AbortSignal): Promise<ToolAnswer> {
  const { service, origin } = peer;
  const checked = await service.pipeline.call(WAIT_FOR_JOB, args, { origin, view, author: "model", mode: DRY_RUN });
  if (!checked.ok) return toolResult(peer, checked);
  return waitForJob(peer, checked.result as unknown as WaitRequest, signal).catch((error) =>
    toolResult(peer, {
      ok: false,
      skill: WAIT_FOR_JOB,
      callId: checked.callId,
      error: explain(error, service.log).toJSON(),
    }),
  );
}
