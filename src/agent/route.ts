import { isDeepStrictEqual } from "node:util";
import { DIRECT, DRY_RUN, type Mode } from "../core/call/call.ts";
import type { CallResult } from "../core/call/call-result.ts";
import type { Requester } from "../core/call/requester.ts";
import { canRunInParallel } from "../core/registry/reach.ts";
import { modelTools } from "../core/registry/tools.ts";
import { requestShape } from "../core/values/request-shape.ts";
import type { Model } from "../llm/model.ts";
import { argumentsOf } from "../llm/replies.ts";
import type { Message, ToolCall } from "../llm/types.ts";
import type { Pipeline } from "../pipeline/pipeline.ts";
import type { Repair } from "../schema/repair.ts";
import type { Feedback } from "../search/feedback.ts";
import { within } from "../util/async.ts";
import { defined, type Json } from "../util/json.ts";
import { mapWithBarriers } from "../util/parallel.ts";
import { MESSAGE, TOOL_IDS } from "./request-fields.ts";
import { choiceOf, type OfferParts, shortlist } from "./shortlist.ts";
import { traceTurn } from "./trace-turn.ts";

export interface RouteRequest {
  message: string;
  /** Offer only these skills. */
  toolIds?: string[];
  /** `false` proposes the calls and runs none. */
  execute?: boolean;
}

/** A call that was made or refused, or one that is only proposed. */
export type RoutedCall = { args: Json } & (CallResult | { ok?: undefined; skill: string; repairs?: Repair[] });

export interface RouteResult {
  calls: RoutedCall[];
  text: string;
  /** Present if the model's reply was cut: `length`, `content_filter` or `incomplete`. */
  stopReason?: string;
  unknownToolIds?: string[];
}
export const routeShape = requestShape<RouteRequest>(
  { message: MESSAGE, toolIds: TOOL_IDS, execute: { type: "boolean" } },
  ["message"],
);

const INSTRUCTIONS =
  "Call the tools that fulfil the user's request. If none fits, answer briefly in the user's language.";

/** The answer does not wait long for a slow database. */
const LEARN_WAIT_MS = 500;

type RouteParts = OfferParts & {
  model: Model;
  pipeline: Pipeline;
  feedback: Feedback;
  settings: { learnsRoutes: boolean };
};

export const route = (parts: RouteParts, input: unknown, requester: Requester): Promise<RouteResult> =>
  parts.pipeline.inFlight.during(requester, (held) =>
    traceTurn("route", held, (inSpan) => pickAndCall(parts, input, inSpan)),
  );

/** One turn of the model, and one more if it has to correct itself. Nothing runs until the calls are settled. */
async function pickAndCall(parts: RouteParts, input: unknown, { scope, ...request }: Requester): Promise<RouteResult> {
  const { message, toolIds, execute = true } = routeShape.parse(input);
  parts.model.requireConfigured();
  const view = () => scope.view().narrow(toolIds);
  const dispatch = (call: ToolCall, mode: Mode) =>
    parts.pipeline.call(call.name, call.arguments, { ...request, view: view(), author: "model", mode });
  const { families, likeliest } = await shortlist(parts, choiceOf(scope.view(), toolIds), message);
  const tools = modelTools(families);
  const messages: Message[] = [
    { role: "system", content: INSTRUCTIONS },
    { role: "user", content: message },
  ];
  const propose = async () => {
    const { origin, signal } = request;
    const { message: reply, cutBy } = await parts.model.complete({ messages, tools, likeliest, origin, signal });
    const proposals = await Promise.all(
      (reply.calls ?? []).map(async (call) => ({ call, check: await dispatch(call, DRY_RUN) })),
    );
    return { reply, proposals, cutBy };
  };

  let { reply, proposals, cutBy } = await propose();
  const sound = proposals.filter(
    ({ check }) => check.ok || !["INVALID_ARGS", "UNKNOWN_TOOL"].includes(check.error.code),
  );
  if (sound.length < proposals.length) {
    messages.push(reply);
    for (const { call, check } of proposals) {
      const content = check.ok ? "Accepted. Do not repeat this call." : `${check.error.code}: ${check.error.message}`;
      messages.push({ role: "tool", callId: call.id, content });
    }
    const second = await propose();
    const repeats = ({ check }: (typeof proposals)[number]) =>
      sound.some(
        ({ check: first }) =>
          first.ok && check.ok && first.skill === check.skill && isDeepStrictEqual(first.result, check.result),
      );
    const corrections = second.proposals.filter((proposal) => !repeats(proposal));
    if (corrections.length > 0) proposals = [...sound, ...corrections];
    ({ reply, cutBy } = second);
  }

  const overlaps = ({ call }: { call: ToolCall }) => canRunInParallel(view().lookup(call.name)?.family);
  const calls = await mapWithBarriers(proposals, overlaps, async ({ call, check }): Promise<RoutedCall> => {
    const args = check.ok ? check.result : argumentsOf(call);
    if (execute) return { ...(await dispatch(call, DIRECT)), args };
    return check.ok ? defined({ skill: check.skill, args, repairs: check.repairs }) : { ...check, args };
  });
  if (parts.settings.learnsRoutes) {
    const called = calls.flatMap(({ skill }) => view().find(skill) ?? []);
    const succeeded = calls.filter(({ ok }) => ok).map(({ skill }) => skill);
    await within(
      LEARN_WAIT_MS,
      parts.feedback.learn(message, called, succeeded).catch(() => {}),
    );
  }
  return { calls, text: reply.content, ...(cutBy && { stopReason: cutBy }), ...scope.view().unknownAmong(toolIds) };
}
