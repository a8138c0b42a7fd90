import type { Arrival, CallServices, Particulars, Refusal } from "../core/call.ts";
import { Call } from "../core/call.ts";
import type { Canaries } from "../core/canaries.ts";
import type { DispatchError } from "../core/errors.ts";
import { explain } from "../core/outcome.ts";
import type { Loaded, Skill } from "../core/skill.ts";
import type { Log } from "../core/types.ts";
import type { Awaitable } from "../util/async.ts";
import type { JsonObject } from "../util/json.ts";
import { readArguments, validateArguments } from "./arguments.ts";
import { loadForCall } from "./load-for-call.ts";

export interface PrepareParts {
  canaries: Canaries;
  services: CallServices;
  log: Log;
}

type Prepared = Call | Refusal;

const refuse = ({ log }: PrepareParts, arrival: Arrival, known: Partial<Particulars>, error: unknown): Refusal => ({
  ...arrival,
  ...known,
  error: explain(error, log),
});

/** Finds the skill, loads it, and makes the arguments valid. A `Call` holds its skill until it is finalized. */
export function prepare(parts: PrepareParts, arrival: Arrival, overload?: DispatchError): Awaitable<Prepared> {
  const { view, origin } = arrival.request;
  const found = view.lookup(arrival.name);
  if (!found) return refuse(parts, arrival, {}, view.unknown(arrival.name));
  const { family, pinned } = found;
  const { layer } = family;
  const skill = pinned ?? family.stable;
  if (overload) return refuse(parts, arrival, { layer, skill }, overload);

  let sent: Particulars;
  try {
    const { args, repairs } = readArguments(arrival, skill, arrival.sentArgs);
    sent = { layer, skill, args, repairs };
  } catch (error) {
    return refuse(parts, arrival, { layer, skill }, error);
  }
  const canary = pinned ? undefined : parts.canaries.offer(family, origin);
  return skill.loaded && !canary ? validate(parts, arrival, sent, skill.loaded) : load(parts, arrival, sent, canary);
}

/** A canary gets only the calls that it would accept. */
async function accepts(canary: Skill, args: JsonObject): Promise<boolean> {
  await canary.load();
  return canary.loaded !== undefined && !canary.loaded.parameters.errors(structuredClone(args));
}

async function load(parts: PrepareParts, arrival: Arrival, sent: Particulars, canary?: Skill): Promise<Prepared> {
  // A reload must not let go of them in the meantime.
  const held = canary ? [sent.skill, canary] : [sent.skill];
  for (const skill of held) skill.enter();
  try {
    const skill = canary && (await accepts(canary, sent.args)) ? canary : sent.skill;
    return validate(parts, arrival, { ...sent, skill }, await loadForCall(skill, sent.skill, parts.log));
  } catch (error) {
    return refuse(parts, arrival, sent, error);
  } finally {
    for (const skill of held) skill.leave();
  }
}

function validate(parts: PrepareParts, arrival: Arrival, sent: Particulars, loaded: Loaded): Prepared {
  try {
    const call = new Call(arrival, validateArguments(arrival, sent, loaded.parameters), loaded, parts.services);
    call.skill.enter();
    return call;
  } catch (error) {
    return refuse(parts, arrival, sent, error);
  }
}
