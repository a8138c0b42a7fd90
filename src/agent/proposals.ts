// The calls that a model settles on for one request. It may search first, and may correct itself once. No skill runs here.

import { isDeepStrictEqual } from "node:util";
import type { CallResult } from "../core/call/call-result.ts";
import { DIRECT, DRY_RUN, type Mode } from "../core/call/mode.ts";
import { fullText } from "../core/values/render.ts";
import type { Message, ModelRequest, Reply, ToolCall } from "../llm/types.ts";
import type { ToolOffer } from "./tool-offer.ts";

const MAX_SEARCHES = 3;

const INSTRUCTIONS =
  "Call the tools that fulfil the user's request. If none fits, answer briefly in the user's language.";
const searchFirst = (finder: string) =>
  `Call the tools that fulfil the user's request. Only a few are listed: if none fits, call ${finder} for others. If none of those fits either, answer briefly in the user's language.`;

export interface Proposal {
  call: ToolCall;
  /** Of its dry run. */
  check: CallResult;
}

interface Proposer {
  offer: ToolOffer;
  ask(request: Omit<ModelRequest, "origin">): Promise<Reply>;
  dispatch(call: ToolCall, mode: Mode): Promise<CallResult>;
}

const isSound = ({ check }: Proposal) => check.ok || !["INVALID_ARGS", "UNKNOWN_TOOL"].includes(check.error.code);
const areEqual = ({ check: a }: Proposal, { check: b }: Proposal) =>
  a.ok && b.ok && a.skill === b.skill && isDeepStrictEqual(a.result, b.result);

export async function propose(message: string, { offer, ask, dispatch }: Proposer) {
  const history: Message[] = [{ role: "user", content: message }];
  let proposals: Proposal[] = [];
  let searches = 0;
  let isCorrected = false;
  let instructions: string | undefined;
  for (;;) {
    const offered = await offer.now({ maySearch: searches < MAX_SEARCHES });
    instructions ??= offered.finder ? searchFirst(offered.finder) : INSTRUCTIONS;
    const { message: reply, cutBy } = await ask({
      ...offered,
      mustSearch: true,
      messages: [{ role: "system", content: instructions }, ...history],
    });
    const { calls = [] } = reply;
    const made = await Promise.all(
      calls
        .filter(({ name }) => !offer.isSearch(name))
        .map(async (call) => ({ call, check: await dispatch(call, DRY_RUN) })),
    );
    const sound = proposals.filter(isSound);
    const fresh = made.filter((proposal) => !sound.some((earlier) => areEqual(earlier, proposal)));
    // A call that failed stays, to be reported, unless the model makes another.
    if (fresh.length > 0) proposals = [...sound, ...fresh];

    const hasSearched = made.length < calls.length;
    const needsCorrection: boolean = !isCorrected && !made.every(isSound);
    if (!(hasSearched && offered.finder) && !needsCorrection)
      return { proposals, text: reply.content, stopReason: cutBy ?? (hasSearched ? "max_steps" : undefined) };
    isCorrected ||= needsCorrection;
    history.push(reply);
    for (const call of calls) {
      const check = made.find((proposal) => proposal.call === call)?.check;
      let content = "There are no searches left.";
      if (check) content = check.ok ? "Accepted. Do not repeat this call." : fullText(check);
      else if (searches++ < MAX_SEARCHES) content = fullText(await dispatch(call, DIRECT));
      history.push({ role: "tool", callId: call.id, content });
    }
  }
}
