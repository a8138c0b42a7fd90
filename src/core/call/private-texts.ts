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

/** Its own, or those of a call that it is nested in. */
export const hasWriteOnlyValues = (call: CallAttempt): boolean =>
  markedTexts(call, "writeOnly").length > 0 || isInWriteOnlyProgram(call);

export const privateTextsOf = (call: CallAttempt): PrivateTexts => ({
  unlogged: markedTexts(call, "unlogged"),
  writeOnly: markedTexts(call, "writeOnly"),
});

/** Takes the private values of a call, and of the calls that it is nested in, out of a text. */
export const hidePrivate = (call: CallAttempt, text: string, marking: Marking = "unlogged"): string =>
  replaceAll(text, encodedForms(markedTexts(call, marking)));

const passedTexts = new WeakMap<Call, Set<string>>();

/** The handler that makes a call knows its `writeOnly` values too, and may quote them when it fails. */
export function notePassedTexts({ parent, skill, args }: Call): void {
  if (!parent || skill.writeOnly.size === 0 || parent.skill.code.steps) return;
  const texts = passedTexts.get(parent) ?? new Set();
  for (const text of stringsUnder(args, skill.writeOnly)) texts.add(text);
  passedTexts.set(parent, texts);
}

function privateLines(call: Call): string[] {
  if (!hasPrivateProgram(call, "writeOnly")) return [];
  return `${call.args.code}`.split(/\r\n?|\n/).flatMap((line) => [line.trim(), head(line.trim(), QUOTED_LENGTH)]);
}

/** A job's error is stored plain. Only it loses a private program's lines: an approver must read them in an inner call. */
export const hideInError = (call: Call, text: string): string =>
  replaceAll(
    text,
    encodedForms([...markedTexts(call, "unlogged"), ...(passedTexts.get(call) ?? []), ...privateLines(call)]),
  );
