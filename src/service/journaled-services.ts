import { callersSkills } from "../agent/callers-skills.ts";
import type { Call, CallServices } from "../core/call/call.ts";
import type { InStep } from "../core/call/context.ts";
import type { Family } from "../core/registry/layer.ts";
import { isReadOnly } from "../core/registry/reach.ts";
import type { Registry } from "../core/registry/registry.ts";
import { nameIn } from "../core/registry/skill.ts";
import { isVisibleAbove } from "../pipeline/nested-calls.ts";
import { keyOf, runOrReplay } from "../pipeline/replay.ts";

/** What a message calls the operation. Undefined for one that only reads. */
type WriteName<Params> = (call: Call, params: Params) => string | undefined;

/** A name that is not found counts as a write, until its call has been refused. */
function skillCall(member: string, call: Call, family: Family | undefined): string | undefined {
  if (family?.versions.every((skill) => isReadOnly(skill, family.layer))) return undefined;
  return `${member}(${family && isVisibleAbove(call, family.name) ? `"${family.name}"` : "an inner skill"})`;
}

/** Does a request once for a call and all its replays. Inside a `ctx.step`, the step's own entry sees to that. */
export function journaled<Params extends object, Result>(
  method: string,
  service: (call: Call, params: Params) => Promise<Result>,
  writeName?: WriteName<Params>,
  isFinal?: (call: Call, params: Params, result: Result) => boolean,
) {
  return (call: Call, params: Params & InStep): Promise<Result> => {
    const key = params.inStep ? undefined : keyOf(method, params);
    if (key === undefined) return service(call, params);
    const operation = { key, write: writeName?.(call, params) };
    return runOrReplay(
      call,
      operation,
      () => service(call, params),
      isFinal && ((result) => isFinal(call, params, result)),
    );
  };
}

/** The requests that a replay answers from the journal. The rest read, or set a value, and are made again. */
export const withJournal = (registry: Registry, services: CallServices): CallServices => ({
  ...services,
  call: journaled("call", services.call, (call, { name }) =>
    skillCall("ctx.call", call, call.layer.find(nameIn(call.presentName(name)))),
  ),
  callAsCaller: journaled("callAsCaller", services.callAsCaller, (call, { name }) =>
    skillCall("ctx.skills.call", call, callersSkills(call, registry, true).lookup(call.presentName(name))?.family),
  ),
  complete: journaled("complete", services.complete),
  startJob: journaled("startJob", services.startJob, () => "ctx.jobs.start"),
  cancelJob: journaled("cancelJob", services.cancelJob, () => "ctx.jobs.cancel"),
  openAgent: journaled("openAgent", services.openAgent, () => "ctx.agent.open"),
  sendToAgent: journaled("sendToAgent", services.sendToAgent, () => "ctx.agent.send"),
  interruptAgent: journaled("interruptAgent", services.interruptAgent, () => "ctx.agent.interrupt"),
});
