import type { Call, CallServices } from "../core/call/call.ts";
import type { InStep } from "../core/call/context.ts";
import { isReadOnly } from "../core/registry/reach.ts";
import { nameIn, renamedIn } from "../core/registry/skill.ts";
import { isVisibleAbove } from "../pipeline/nested-calls.ts";
import { keyOf, once } from "../pipeline/replay.ts";

/** What a message calls the operation. Undefined for one that only reads. */
type WriteName<Params> = (call: Call, params: Params) => string | undefined;

function skillCall(member: string, call: Call, reference: string): string | undefined {
  const family = call.layer.find(nameIn(`${reference}`));
  if (!family || family.versions.every((skill) => isReadOnly(skill, family.layer))) return undefined;
  return `${member}(${isVisibleAbove(call, family.name) ? `"${family.name}"` : "an inner skill"})`;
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
    return once(call, operation, () => service(call, params), isFinal && ((result) => isFinal(call, params, result)));
  };
}

/** The requests that a replay answers from the journal. The rest read, or set a value, and are made again. */
export const withJournal = (services: CallServices): CallServices => ({
  ...services,
  call: journaled("call", services.call, (call, { name }) =>
    skillCall("ctx.call", call, renamedIn(call.skill.record.renamed, `${name}`)),
  ),
  callAsCaller: journaled("callAsCaller", services.callAsCaller, (call, { name }) =>
    skillCall("ctx.skills.call", call, name),
  ),
  complete: journaled("complete", services.complete),
  startJob: journaled("startJob", services.startJob, () => "ctx.jobs.start"),
  cancelJob: journaled("cancelJob", services.cancelJob, () => "ctx.jobs.cancel"),
  openAgent: journaled("openAgent", services.openAgent, () => "ctx.agent.open"),
  sendToAgent: journaled("sendToAgent", services.sendToAgent, () => "ctx.agent.send"),
  interruptAgent: journaled("interruptAgent", services.interruptAgent, () => "ctx.agent.interrupt"),
});
