import type { Arrival } from "../core/call.ts";
import { DispatchError } from "../core/errors.ts";
import type { Keyring } from "./keyring.ts";
import type { Rights } from "./rights.ts";

/** Cancels the calls whose callers have lost the right to them. A job outlasts a change of key; other calls do not. */
export function cancelRevokedCalls(calls: Iterable<Arrival>, keyring: Keyring, rights: Rights): void {
  for (const call of calls) {
    const {
      origin: { caller },
      parent,
      job,
    } = call.request;
    const isKeyGone = !parent && !job && keyring.isClient(caller) && !keyring.stillAdmits(caller);
    const objection = isKeyGone
      ? "The caller's key was changed or removed."
      : rights.objection(caller.name, rights.admissionOf(call));
    if (objection)
      call.lifetime.abort(new DispatchError("CANCELLED", `${objection} The call may have done part of its work.`));
  }
}
