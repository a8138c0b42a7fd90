import type { Call, CallServices } from "../core/call/call.ts";

function noted<Params, Result>(service: (call: Call, params: Params) => Result) {
  return (call: Call, params: Params): Result => {
    call.skill.hasDelegated = true;
    return service(call, params);
  };
}

/** No record says that its handler makes these requests, so its skill is marked when one is made. */
export const notingDelegation = (services: CallServices): CallServices => ({
  ...services,
  callAsCaller: noted(services.callAsCaller),
  saveSkill: noted(services.saveSkill),
  runAgent: noted(services.runAgent),
  openAgent: noted(services.openAgent),
  sendToAgent: noted(services.sendToAgent),
  // What the job will do is not known until later.
  startJob: noted(services.startJob),
});
