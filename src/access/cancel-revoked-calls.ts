import type { IncomingCall } from "../core/call/call.ts";
import { DispatchError } from "../core/call/errors.ts";
import { LOCAL_CALLER } from "../core/call/origin.ts";
import { messageOf } from "../util/text.ts";
import type { Rights } from "./rights.ts";

/** Why a running call must stop, if it must. A job survives a change of key or rights; other calls do not. */
async function revocationReason(call: IncomingCall, rights: Rights): Promise<string | undefined> {
  const { origin, parent, mode } = call.request;
  const { caller } = origin;
  const admission = rights.admissionOf(call);
  const mayBeRevoked = !parent && mode?.kind !== "job" && caller !== LOCAL_CALLER;
  if (mayBeRevoked && !(await rights.isStillAuthorized(caller)))
    return "The caller's key or rights were changed or removed.";
  return (
    rights.denialReason(caller.name, admission) ?? rights.refresh(caller, admission).then(() => undefined, messageOf)
  );
}

/** Cancels the calls whose callers have lost the right to them. */
export function cancelRevokedCalls(calls: IncomingCall[], rights: Rights): void {
  const cancelIfRevoked = async (call: IncomingCall) => {
    const reason = await revocationReason(call, rights);
    if (reason)
      call.lifetime.abort(new DispatchError("CANCELLED", `${reason} The call may have done part of its work.`));
  };
  for (const call of calls) void cancelIfRevoked(call);
}
