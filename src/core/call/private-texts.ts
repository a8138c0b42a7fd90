// The private values in the arguments of a call, and of the calls that it is nested in.

import { encodedForms, replaceAll, stringsUnder } from "../values/secrets.ts";
import type { Call, CallAttempt } from "./call.ts";
import { type PrivateTexts, runningJobIn } from "./mode.ts";

type Marking = keyof PrivateTexts;

function markedTexts({ skill, args, request }: CallAttempt, marking: Marking): string[] {
  const own = skill && args && skill[marking].size > 0 ? stringsUnder(args, skill[marking]) : [];
  const above = request.parent
    ? markedTextsOfParent(request.parent.call, marking)
    : runningJobIn(request)?.inherited?.[marking];
  return above ? [...own, ...above] : own;
}

const textsOfSteps = new WeakMap<Call, Partial<PrivateTexts>>();

/** Steps never change their arguments, and may make a call for each of thousands of items in them. */
function markedTextsOfParent(parent: Call, marking: Marking): string[] {
  if (!parent.skill.code.steps || parent.skill[marking].size === 0) return markedTexts(parent, marking);
  const texts = textsOfSteps.get(parent) ?? {};
  textsOfSteps.set(parent, texts);
  texts[marking] ??= markedTexts(parent, marking);
  return texts[marking];
}

/** Its own, or those of a call that it is nested in. */
export const hasWriteOnlyValues = (call: CallAttempt): boolean => markedTexts(call, "writeOnly").length > 0;

export const privateTextsOf = (call: CallAttempt): PrivateTexts => ({
  unlogged: markedTexts(call, "unlogged"),
  writeOnly: markedTexts(call, "writeOnly"),
});

/** Takes the private values of a call, and of the calls that it is nested in, out of a text. */
export const hidePrivate = (call: CallAttempt, text: string, marking: Marking = "unlogged"): string =>
  replaceAll(text, encodedForms(markedTexts(call, marking)));
