import type { CallRequest } from "../core/call/call.ts";
import { DispatchError } from "../core/call/errors.ts";
import type { Requester } from "../core/call/requester.ts";
import type { Family } from "../core/registry/layer.ts";
import type { View } from "../core/registry/view.ts";
import { parameterNames } from "../schema/walk.ts";
import { listOf } from "../util/json.ts";
import { clip, didYouMean } from "../util/text.ts";
import { defaultAgent } from "./agent.ts";
import { emptyRun, type RunResult } from "./events.ts";
import { type AgentParts, runAgent } from "./loop.ts";
import type { Turn } from "./thread.ts";
import { traceTurn } from "./trace-turn.ts";

function takesMessage({ stable: { code, publishedParameters: parameters } }: Family): boolean {
  if (!code.agent) return false;
  return parameterNames(parameters).has("message") && listOf(parameters.required).every((name) => name === "message");
}

/** The agents that can be chatted with. */
export const agentsIn = (view: View): string[] =>
  view.families
    .filter((family) => takesMessage(family) && family.stable.record.approval !== true)
    .map(({ name }) => name);

export function requireAgent(view: View, reference: string): void {
  const family = view.lookup(reference)?.family;
  if (family && takesMessage(family)) return;
  if (family?.stable.code.agent)
    throw new DispatchError(
      "INVALID_REQUEST",
      `"${family.name}" takes other arguments than a message. Call it as a skill.`,
    );
  const guess = didYouMean(reference, agentsIn(view));
  throw new DispatchError("UNKNOWN_TOOL", `There is no agent named ${JSON.stringify(clip(reference, 100))}.${guess}`);
}

/** It is a call of the agent's skill, so that the agent's own hooks, limits and approval apply. */
async function turnWithAgent(parts: AgentParts, { scope, ...requester }: Requester, agent: string, turn: Turn) {
  let hasStreamed = false;
  const emit: Turn["emit"] = (event) => {
    hasStreamed ||= event.type === "text";
    turn.emit(event);
  };
  const thread: Turn = { ...turn, emit };
  const request: CallRequest = { ...requester, view: scope.view(), author: "model", mode: { kind: "turn", thread } };
  const outcome = await parts.pipeline.call(agent, { message: turn.message }, request);
  // A call that is aborted does not wait for its handler, which may still be writing to the thread.
  const run = await thread.run;
  if (run && run.stopReason !== "done") {
    const family = request.view.lookup(agent)?.family;
    // An unfinished answer is no result, so a hook that masks has not seen it.
    const text = family && parts.registry.hooks.covering(family).length === 0 ? run.text : "";
    return { ...run, text, stopReason: !outcome.ok && outcome.error.code === "TIMEOUT" ? "timeout" : run.stopReason };
  }
  if (!outcome.ok) throw DispatchError.from(outcome.error);

  if (!run) await turn.begin?.();
  // A hook may have changed the answer, or given its own.
  const text = typeof outcome.result === "string" ? outcome.result : JSON.stringify(outcome.result);
  if (!run) await turn.transcript.add({ role: "assistant", content: text });
  if (turn.streams && !hasStreamed && text) turn.emit({ type: "text", text });
  return { ...(run ?? emptyRun()), text };
}

/** One turn of a conversation, for `/chat` and for OpenAI's clients. */
export async function takeTurn(parts: AgentParts, requester: Requester, turn: Turn): Promise<RunResult> {
  if (turn.agent !== undefined) return turnWithAgent(parts, requester, turn.agent, turn);
  await turn.begin?.();
  return traceTurn("skills", requester, (traced) => runAgent(parts, defaultAgent(traced), turn));
}
