// Every run is an agent on a thread. This is the agent: whose skills, instructions and rights the model works with.

import type { Call, Parent } from "../core/call/call.ts";
import { SkillError } from "../core/call/errors.ts";
import type { Origin } from "../core/call/origin.ts";
import type { Requester } from "../core/call/requester.ts";
import { namesExactly, predicateOf } from "../core/registry/filter.ts";
import { type Family, isReserved } from "../core/registry/layer.ts";
import { memoizePerLayer } from "../core/registry/reach.ts";
import type { Registry } from "../core/registry/registry.ts";
import { View } from "../core/registry/view.ts";
import { callersSkills } from "./callers-skills.ts";

export interface Agent {
  /** Asked anew for every step and call, so that a reload takes effect in mid-run. */
  skills(): View;
  /** That of the calls that it makes. */
  origin: Origin;
  /** The call that it runs for, if any. */
  parent?: Parent;
  signal?: AbortSignal;
  instructions?: string;
  /** What its answer must be. It comes after all other instructions. */
  answerFormat?: string;
  model?: string;
  maxSteps?: number;
}

const MAX_DEPTH = 3;

/** The skills that an agent's author named, whatever its caller's scope hides. */
const delegatedTo = memoizePerLayer(({ code, record }, layer) => {
  const isNamed = predicateOf({ allow: code.agent?.skills });
  const isGiven = (family: Family) => (isReserved(family) ? namesExactly(code.agent?.skills, family) : isNamed(family));
  return new View(layer.reachable().filter((family) => isGiven(family) && family.name !== record.name));
});

export function requireAgentDepthLeft({ origin: { agents = 0 } }: Call): void {
  if (agents >= MAX_DEPTH) throw new SkillError(`Agents are nested ${MAX_DEPTH} deep already. Do this part yourself.`);
}

/** The agent of a chat that names none: the caller's own skills, and no instructions. */
export const defaultAgent = ({ scope, origin, signal }: Requester): Agent => ({
  skills: () => scope.view(),
  origin,
  signal,
});

/** The caller's skills, worked out again only when its scope has changed. */
function followCallersSkills(call: Call, registry: Registry, withoutOwn: boolean): () => View {
  let known: { scope: View; skills: View } | undefined;
  const { caller } = call.origin;
  const own = registry.withSaved(registry.scopeOf(caller), caller);
  return () => {
    const scope = own.view();
    if (known?.scope !== scope) known = { scope, skills: callersSkills(call, registry, withoutOwn) };
    return known.skills;
  };
}

/** The agent that runs for a call: that of an `agent` skill, or of a handler that uses `ctx.agent`. */
export function agentFor(call: Call, registry: Registry): Agent {
  requireAgentDepthLeft(call);
  const { skill, layer } = call;
  const { agent } = skill.code;
  const { name, model, returns } = skill.record;
  const { depth = 0, agents = 0 } = call.origin;
  const isDelegated = agent?.skills !== undefined;
  const common: Agent = {
    skills: isDelegated ? () => delegatedTo(skill, layer) : followCallersSkills(call, registry, agent !== undefined),
    // What a model chooses is approved call by call.
    origin: { ...call.origin, approved: false, depth: depth + 1, agents: agents + 1, ...(agent && { agent: name }) },
    parent: { call, relation: isDelegated ? "delegated" : "chosen" },
    signal: call.lifetime.signal,
  };
  if (!agent) return common;
  const answerFormat =
    returns && `When you are done, answer with only JSON that meets this schema: ${JSON.stringify(returns)}`;
  return {
    ...common,
    instructions: agent.instructions,
    answerFormat,
    model: agent.model ?? model,
    maxSteps: agent.maxSteps,
  };
}
