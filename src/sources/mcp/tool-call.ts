import { SkillError } from "../../core/call/errors.ts";
import type { Form } from "../../core/call/job.ts";
import type { Progress } from "../../core/values/types.ts";
import type { Asker, Round } from "../../kinds/asking/rounds.ts";
import { defined, isObject, type Json, type JsonObject, valueAt } from "../../util/json.ts";
import type { Mount } from "./mount.ts";
import type { McpTool } from "./request.ts";
import { textOf } from "./tool-result.ts";
import { exactArguments } from "./wire.ts";

function formIn(request: Json): Form {
  const { mode = "form", message, requestedSchema: schema } = (valueAt(request, ["params"]) ?? {}) as JsonObject;
  if (valueAt(request, ["method"]) === "elicitation/create" && mode === "form") return { message, schema } as Form;
  throw new SkillError("Its server has asked for something other than a form, which it cannot be given.");
}

/** A 2026 server asks in its result. */
function roundIn({ resultType, inputRequests, requestState }: JsonObject): Round | undefined {
  if (resultType !== "input_required") return undefined;
  const requests = Object.entries(isObject(inputRequests) ? inputRequests : {});
  const forms = Object.fromEntries(requests.map(([key, request]) => [key, formIn(request)]));
  return defined({ forms, requestState: requestState as string | undefined });
}

export const toolAsker = (mount: Mount, tool: McpTool): Asker<JsonObject> => ({
  label: `The MCP server "${mount.name}"`,
  held: mount.heldCalls,
  roundIn,
  textOf,
  send(open, inputResponses, requestState) {
    const { run, lifetime } = open;
    const params: JsonObject = { name: tool.name, arguments: exactArguments(run.args, run.skill.parameters) };
    if (inputResponses) params.inputResponses = inputResponses;
    if (requestState !== undefined) params.requestState = requestState;
    const onProgress = run.wantsProgress
      ? (progress: Progress) => open.run.useService("progress", progress)
      : undefined;
    return mount.request(
      { method: "tools/call", params, lifetime, caller: run.origin.caller, tool, open, onProgress },
      run,
    );
  },
});
