import type { AgentFields } from "../../core/values/types.ts";
import type { Kind } from "../kind.ts";

const MESSAGE = { type: "string", minLength: 1, maxLength: 200_000, description: "What you want done" };

export const agent: Kind<{ agent: AgentFields }> = {
  open: () => (record) => ({
    pointer: "/agent",
    agent: record.agent,
    // An agent has no side effects of its own, only those of the skills that it calls.
    reportsEffects: true,
    load: async () => (call) => call.runAsAgent(),
  }),
  withRenamed: ({ agent }, rename) => ({
    agent: agent.skills ? { ...agent, skills: agent.skills.map(rename) } : agent,
  }),
  defaults: {
    parameters: {
      type: "object",
      properties: { message: MESSAGE },
      required: ["message"],
      additionalProperties: false,
    },
    timeoutMs: 900_000,
  },
};
