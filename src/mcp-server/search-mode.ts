import { builtIn } from "../agent/built-in.ts";
import { finder } from "../agent/finder.ts";
import { choiceOf } from "../agent/shortlist.ts";
import type { CallRequest } from "../core/call/call.ts";
import { DRY_RUN } from "../core/call/mode.ts";
import type { Scope } from "../core/registry/scope.ts";
import { View } from "../core/registry/view.ts";
import type { Service } from "../service/service.ts";
import type { JsonObject } from "../util/json.ts";

const CALL_TOOL = {
  name: "call_skill",
  description: "Call a tool that find_skills has found.",
  parameters: {
    type: "object",
    properties: { name: { type: "string" }, args: { type: "object", description: "As that tool's parameters ask" } },
    required: ["name"],
    additionalProperties: false,
  },
};

/** The two tools that stand in for all of a scope's skills. */
export function searchTools(service: Service, scope: Scope): View {
  const find = finder(
    service,
    () => choiceOf(scope.view(), undefined),
    "Call one with call_skill.",
    (tools) => ({ tools }),
  );
  // `call_skill` is only validated: what runs is the call that it wraps.
  return new View([...find.families, ...builtIn(CALL_TOOL, () => null).families]);
}

/** The call inside a `call_skill`, or undefined for any other call and for one that is malformed. */
export async function innerCall(service: Service, name: string, args: unknown, request: CallRequest) {
  if (name !== CALL_TOOL.name) return undefined;
  const checked = await service.pipeline.call(name, args, { ...request, author: "model", mode: DRY_RUN });
  return checked.ok ? (checked.result as { name: string; args?: JsonObject }) : undefined;
}
