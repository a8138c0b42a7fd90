import { DynamicStructuredTool } from "@langchain/core/tools";
import type { SkillScope } from "../service/api.ts";
import { type AdapterOptions, bridge } from "./bridge.ts";

/** LangChain's tools. A tool message has bounded text as its content, and the tagged result as its artifact. */
export function toLangChainTools(skills: SkillScope, options: AdapterOptions = {}): DynamicStructuredTool[] {
  return bridge(skills, options).map(({ name, description, parameters, call, render }) => {
    const withSchema = (schema: object): DynamicStructuredTool =>
      new DynamicStructuredTool({
        name,
        description,
        schema,
        responseFormat: "content_and_artifact",
        func: async (args, _run, config) => {
          const outcome = await call(args, config?.signal);
          return [render(outcome), outcome];
        },
      });
    // LangChain would validate the arguments itself and throw, before they could be repaired or explained to the model.
    const unchecked = withSchema({});
    return Object.assign(withSchema(parameters), { call: unchecked.call.bind(unchecked) });
  });
}
