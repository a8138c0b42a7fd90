import type { Call } from "../core/call.ts";
import { SkillError } from "../core/errors.ts";
import type { Registry } from "../core/registry.ts";
import { View } from "../core/view.ts";
import type { ChatEvent, RunResult } from "./events.ts";
import { type AgentParts, runLoop } from "./loop.ts";
import { choiceOf } from "./shortlist.ts";
import { Transcript } from "./transcript.ts";

const MAX_DEPTH = 3;

/** What the caller saw. A view that `uses` or `steps` granted is the author's, and not to be handed to a model. */
const callersView = ({ request }: Call): View =>
  request.isGranted && request.parent ? callersView(request.parent) : request.view;

/** Those skills as they are now, less any that the caller's scope has since lost. */
function asOfNow(seen: View, scope: View): View {
  return new View(
    seen.families.flatMap(({ name, layer }) => {
      const family = layer.find(name);
      return family?.layer === layer && (layer.parent || scope.find(name) === family) ? family : [];
    }),
  );
}

/** A nested run with a fresh history, on behalf of one call. */
export async function runSubagent(
  parts: AgentParts & { registry: Registry },
  call: Call,
  { prompt, skills }: { prompt: string; skills?: string[] },
): Promise<RunResult> {
  const { onPause, onProgress, job } = call.request;
  const { caller, depth = 0, agents = 0 } = call.origin;
  if (agents >= MAX_DEPTH) throw new SkillError(`Agents are nested ${MAX_DEPTH} deep already. Do this part yourself.`);
  const seen = callersView(call);
  let current: View | undefined;
  const stopListening = parts.registry.root.changes.add(() => {
    current = undefined;
  });
  const choice = () => {
    current ??= asOfNow(seen, parts.registry.scope(caller.scope).view());
    return choiceOf(current, skills);
  };
  let made = 0;
  const emit = (event: ChatEvent) => {
    if (event.type === "paused") onPause?.(event.job);
    if (event.type === "call") onProgress?.({ done: ++made, message: `Calling ${event.skill}` });
  };
  // A caller who would not hear of a pause gets the job instead of a long wait.
  const waits = onPause !== undefined || job !== undefined;
  // What a model chooses is approved call by call.
  const origin = { ...call.origin, approved: false, depth: depth + 1, agents: agents + 1 };
  const request = { origin, parent: call, signal: call.lifetime.signal };
  const transcript = new Transcript([{ role: "user", content: prompt }]);
  return runLoop(parts, { transcript, choice, emit, request, streams: false, waits }).finally(stopListening);
}
