import type { Arrival } from "../core/call/call.ts";
import { DispatchError } from "../core/call/errors.ts";
import { LOCAL_CALLER } from "../core/call/origin.ts";
import { messageOf } from "../util/text.ts";
import type { Rights } from "./rights.ts";

/** Why a call may not go on, if it may not. A job outlasts a change of key or of rights; other calls do not. */
async function objectionTo(call: Arrival, rights: Rights): Promise<string | undefined> {
  const { origin, parent, mode } = call.request;
  const { caller } = origin;
  const admission = rights.admissionOf(call);
  const mayBeRevoked = !parent && mode?.kind !== "job" && caller !== LOCAL_CALLER;
  if (mayBeRevoked && !(await rights.stillAdmits(caller))) return "The caller's key or rights were changed or removed.";
  return rights.objection(caller.name, admission) ?? rights.refresh(caller, admission).then(() => undefined, messageOf);
}

/** Cancels the calls whose callers have lost the right to them. */
export function cancelRevokedCalls(calls: Arrival[], rights: Rights): void {
  const cancelIfRevoked = async (call: Arrival) => {
    const objection = await objectionTo(call, rights);
    if (objection)
      call.lifetime.abort(new DispatchError("CANCELLED", `${objection} The call may have done part of its work.`));
  };
  for (const call of calls) void cancelIfRevoked(call);
}
