// The private values in the arguments of a call, and of the calls that it is nested in.

import { head } from "../../util/text.ts";
import { namesPrivateParameter, programWords } from "../registry/private-in-program.ts";
import { encodedForms, replaceAll, stringsUnder } from "../values/secrets.ts";
import type { Call, CallAttempt } from "./call.ts";
import { type PrivateTexts, runningJobIn } from "./mode.ts";

type Marking = keyof PrivateTexts;

/** How much of a long line `run_code` quotes. */
const QUOTED_LENGTH = 199;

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

export const hasPrivateProgram = ({ skill, args, request }: CallAttempt, marking: Marking): boolean =>
  skill !== undefined && namesPrivateParameter(programWords(skill, args ?? {}), request.view, marking);

const isInWriteOnlyProgram = (call: CallAttempt | undefined): boolean =>
  call !== undefined && (hasPrivateProgram(call, "writeOnly") || isInWriteOnlyProgram(call.request.parent?.call));

/** A program's error quotes the start of a line. Its inner calls do not inherit these, since their approvers must read them. */
function privateLines(call: CallAttempt, marking: Marking): string[] {
  if (!hasPrivateProgram(call, marking)) return [];
  return `${call.args?.code}`.split(/\r\n?|\n/).flatMap((line) => [line.trim(), head(line.trim(), QUOTED_LENGTH)]);
}

/** Its own, or those of a call that it is nested in. */
export const hasWriteOnlyValues = (call: CallAttempt): boolean =>
  markedTexts(call, "writeOnly").length > 0 || isInWriteOnlyProgram(call);

export const privateTextsOf = (call: CallAttempt): PrivateTexts => ({
  unlogged: markedTexts(call, "unlogged"),
  writeOnly: markedTexts(call, "writeOnly"),
});

/** Takes the private values of a call, and of the calls that it is nested in, out of a text. */
export const hidePrivate = (call: CallAttempt, text: string, marking: Marking = "unlogged"): string =>
  replaceAll(text, encodedForms([...markedTexts(call, marking), ...privateLines(call, marking)]));
