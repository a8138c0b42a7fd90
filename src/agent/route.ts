import type { CallResult } from "../core/call/call-result.ts";
import { DIRECT, type Mode } from "../core/call/mode.ts";
import type { Requester } from "../core/call/requester.ts";
import { canRunInParallel } from "../core/registry/reach.ts";
import { requestShape } from "../core/values/request-shape.ts";
import type { Model } from "../llm/model.ts";
import { argumentsOf } from "../llm/replies.ts";
import type { ToolCall } from "../llm/types.ts";
import type { Pipeline } from "../pipeline/pipeline.ts";
import type { Repair } from "../schema/repair.ts";
import type { Feedback } from "../search/feedback.ts";
import { within } from "../util/async.ts";
import { defined, type Json } from "../util/json.ts";
import { mapWithBarriers } from "../util/parallel.ts";
import { propose } from "./proposals.ts";
import { MESSAGE, TOOL_IDS } from "./request-fields.ts";
import { choiceOf, type OfferParts } from "./shortlist.ts";
import { toolOffer } from "./tool-offer.ts";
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
  /** Present if the model's reply was cut: `length`, `content_filter` or `incomplete`. `max_steps` if it would not stop searching. */
  stopReason?: string;
  unknownToolIds?: string[];
}
export const routeShape = requestShape<RouteRequest>(
  { message: MESSAGE, toolIds: TOOL_IDS, execute: { type: "boolean" } },
  ["message"],
);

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

/** Nothing runs until the calls are settled. */
async function pickAndCall(parts: RouteParts, input: unknown, { scope, ...request }: Requester): Promise<RouteResult> {
  const { message, toolIds, execute = true } = routeShape.parse(input);
  parts.model.requireConfigured();
  const view = () => scope.view().narrow(toolIds);
  const offer = toolOffer(parts, () => choiceOf(scope.view(), toolIds), { request: () => message });
  const dispatch = (call: ToolCall, mode: Mode) =>
    parts.pipeline.call(call.name, call.arguments, {
      ...request,
      view: offer.viewFor(call.name),
      author: "model",
      mode,
    });
  const { origin, signal } = request;
  const { proposals, text, stopReason } = await propose(message, {
    offer,
    dispatch,
    ask: (asked) => parts.model.complete({ ...asked, origin, signal }),
  });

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
  return { calls, text, ...(stopReason && { stopReason }), ...scope.view().unknownAmong(toolIds) };
}
