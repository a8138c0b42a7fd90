import type { CallResult } from "../core/call/call-result.ts";
import type { Tool } from "../core/registry/tools.ts";
import { renderForModel } from "../core/values/render.ts";
import type { CallOptions, SkillScope } from "../service/api.ts";

export interface AdapterOptions extends Pick<CallOptions, "caller" | "routingKey"> {
  /** The most characters of a result that the model sees: 8000 by default. */
  maxTextLength?: number;
}

/** The scope's current skills, in a framework-neutral form. */
export const bridge = (skills: SkillScope, { maxTextLength, ...options }: AdapterOptions) =>
  skills.tools("openai").map(({ function: tool }) => {
    const { name, description, parameters } = tool as unknown as Tool;
    return {
      name,
      description,
      parameters,
      call: (args: unknown, signal?: AbortSignal) => skills.call(name, args, { ...options, signal, repair: true }),
      render: (outcome: CallResult) => renderForModel(outcome, maxTextLength),
    };
  });
