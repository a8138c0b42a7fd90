import type { Call } from "../core/call/call.ts";
import { SkillError } from "../core/call/errors.ts";
import { namesExactly, predicateOf } from "../core/registry/filter.ts";
import { type Family, isReserved } from "../core/registry/layer.ts";
import { perLayer } from "../core/registry/reach.ts";
import type { Registry } from "../core/registry/registry.ts";
import { View } from "../core/registry/view.ts";
import { callersSkills } from "./callers-skills.ts";
import type { ChatEvent, RunResult } from "./events.ts";
import { type AgentParts, type Run, runLoop } from "./loop.ts";
import { choiceOf } from "./shortlist.ts";
import { Transcript } from "./transcript.ts";

export type SubagentParts = AgentParts & { registry: Registry };

/** What is said in a run, and who hears of it. */
export type Conversation = Pick<
  Run,
  | "id"
  | "transcript"
  | "emit"
  | "streams"
  | "waits"
  | "pauses"
  | "instructions"
  | "asking"
  | "standing"
  | "takeMessages"
> & {
  toolIds?: string[];
  /** For one that is stored: its thread, and what stops it in place of its call's own signal. */
  stored?: { id: string; signal: AbortSignal };
};

const MAX_DEPTH = 3;

/** The skills that an agent's author named, whatever its caller's scope hides. */
const delegatedTo = perLayer(({ code, record }, layer) => {
  const isNamed = predicateOf({ allow: code.agent?.skills });
  const isGiven = (family: Family) => (isReserved(family) ? namesExactly(code.agent?.skills, family) : isNamed(family));
  return new View(layer.reachable().filter((family) => isGiven(family) && family.name !== record.name));
});

/** One request with a fresh history. The call's own caller hears of its progress. */
export function newConversation({ request: { onPause, onProgress, job } }: Call, prompt: string): Conversation {
  let made = 0;
  const emit = (event: ChatEvent) => {
    if (event.type === "paused") onPause?.(event.job);
    if (event.type === "call") onProgress?.({ done: ++made, message: `Calling ${event.skill}` });
  };
  // A caller who would not hear of a pause gets the job instead of a long wait.
  const waits = onPause !== undefined || job !== undefined;
  return { transcript: new Transcript([{ role: "user", content: prompt }]), emit, streams: false, waits };
}

export function requireRoomForAgent({ origin: { agents = 0 } }: Call): void {
  if (agents >= MAX_DEPTH) throw new SkillError(`Agents are nested ${MAX_DEPTH} deep already. Do this part yourself.`);
}

/** A run on behalf of one call: that of an `agent` skill, or of a handler that uses `ctx.agent`. */
export async function runSubagent(parts: SubagentParts, call: Call, conversation: Conversation): Promise<RunResult> {
  const { skill, layer } = call;
  const { agent } = skill.code;
  const { stored } = conversation;
  const { depth = 0, agents = 0 } = call.origin;
  requireRoomForAgent(call);
  const isDelegated = agent?.skills !== undefined;
  let current: View | undefined;
  const stopListening = parts.registry.root.changes.add(() => {
    current = undefined;
  });
  const choice = () => {
    current ??= isDelegated ? delegatedTo(skill, layer) : callersSkills(call, parts.registry, agent !== undefined);
    return choiceOf(current, conversation.toolIds);
  };
  const origin = {
    ...call.origin,
    // What a model chooses is approved call by call.
    approved: false,
    depth: depth + 1,
    agents: agents + 1,
    ...(agent && { agent: skill.record.name }),
    ...(stored && { subagentId: stored.id }),
  };
  const request = { origin, parent: call, signal: stored?.signal ?? call.lifetime.signal, isDelegated };
  const asking = { ...conversation.asking, deadline: call.deadline };
  return runLoop(parts, { ...conversation, choice, request, asking, maxSteps: agent?.maxSteps }).finally(stopListening);
}
