import type { CallServices, IncomingCall, RefusedCall, ResolvedCall } from "../core/call/call.ts";
import { Call } from "../core/call/call.ts";
import { DispatchError } from "../core/call/errors.ts";
import { runningJobIn } from "../core/call/mode.ts";
import { explain } from "../core/call/outcome.ts";
import type { Canaries } from "../core/registry/canaries.ts";
import { isReadOnly } from "../core/registry/reach.ts";
import type { Loaded, Skill } from "../core/registry/skill.ts";
import { toJson } from "../core/values/json-value.ts";
import type { Log } from "../core/values/types.ts";
import { admitFiles, replaceReferences } from "../files/arguments.ts";
import type { Files } from "../files/files.ts";
import type { Awaitable } from "../util/async.ts";
import type { JsonObject } from "../util/json.ts";
import { readArguments, validateArguments } from "./arguments.ts";
import { loadForCall } from "./load-for-call.ts";

export interface PrepareParts {
  canaries: Canaries;
  services: CallServices;
  files: Files;
  log: Log;
}

type Prepared = Call | RefusedCall;

const refuse = (
  { log }: PrepareParts,
  incoming: IncomingCall,
  known: Partial<ResolvedCall>,
  error: unknown,
): RefusedCall => ({
  ...incoming,
  ...known,
  error: explain(error, log),
});

/** Finds the skill, loads it, and makes the arguments valid. A `Call` holds its skill until it is finalized. */
export function prepare(parts: PrepareParts, incoming: IncomingCall, obstacle?: DispatchError): Awaitable<Prepared> {
  const { view, origin } = incoming.request;
  const found = view.lookup(incoming.name);
  if (!found) return refuse(parts, incoming, {}, view.unknown(incoming.name));
  const { family, pinned } = found;
  const { layer } = family;
  const skill = pinned ?? family.stable;
  if (obstacle) return refuse(parts, incoming, { layer, skill }, obstacle);

  let sent: ResolvedCall;
  try {
    const { args, repairs } = readArguments(incoming, skill, incoming.sentArgs);
    sent = { layer, skill, args, repairs };
    if (skill.takesFiles) replaceReferences(sent);
  } catch (error) {
    return refuse(parts, incoming, { layer, skill }, error);
  }
  const canary = pinned ? undefined : parts.canaries.select(family, origin);
  // The fast path: with nothing to load, choose, bind or look up, the call need not wait a turn.
  if (!skill.loaded || canary || skill.policy || skill.takesFiles) return loadAndAdmit(parts, incoming, sent, canary);
  try {
    return admit(parts, incoming, validate(incoming, sent, skill.loaded), skill.loaded);
  } catch (error) {
    return refuse(parts, incoming, sent, error);
  }
}

/** A canary gets only the calls that it would accept. */
async function accepts(canary: Skill, args: JsonObject): Promise<boolean> {
  await canary.load();
  return canary.loaded !== undefined && !canary.loaded.parameters.errors(structuredClone(args));
}

/** Puts the bound values over whatever was sent in their place. A job lacks only those made from secrets. */
async function bind({ request }: IncomingCall, sent: ResolvedCall): Promise<ResolvedCall> {
  const { policy, record } = sent.skill;
  if (!policy || !record.bind) return sent;
  const boundFrom = runningJobIn(request)?.boundFrom;
  if (boundFrom) {
    if (!boundFrom.variables) return sent;
    const values = await policy.bind(boundFrom.caller, boundFrom.variables);
    return { ...sent, args: { ...(toJson(values) as JsonObject), ...sent.args } };
  }
  const { caller } = request.origin;
  const values = await policy.bind(caller);
  const bound = policy.secretArguments().length > 0 ? await policy.bindMasked(caller) : values;
  return { ...sent, bound, args: { ...sent.args, ...(toJson(values) as JsonObject) } };
}

/** Binds the arguments, chooses between the skill and its canary, and loads the one chosen. */
async function loadAndAdmit(
  parts: PrepareParts,
  incoming: IncomingCall,
  sent: ResolvedCall,
  canary?: Skill,
): Promise<Prepared> {
  // A reload must not let go of them in the meantime.
  const held = canary ? [sent.skill, canary] : [sent.skill];
  for (const skill of held) skill.enter();
  let known = sent;
  try {
    // A policy with a mistake in it must fail as one, and not as the caller's lack of a claim.
    if (sent.skill.policy) await loadForCall(sent.skill, sent.skill, parts.log);
    known = await bind(incoming, sent);
    const skill = canary && (await accepts(canary, known.args)) ? canary : sent.skill;
    const loaded = await loadForCall(skill, sent.skill, parts.log);
    known = { ...known, skill };
    const valid = validate(incoming, known, loaded);
    if (skill.takesFiles) await admitFiles(parts.files, incoming, valid);
    return admit(parts, incoming, valid, loaded);
  } catch (error) {
    return refuse(parts, incoming, known, error);
  } finally {
    for (const skill of held) skill.leave();
  }
}

function requireAllowed({ request: { origin, parent } }: IncomingCall, { skill, layer, args }: ResolvedCall): void {
  const { name, isForAdmins } = skill.record;
  if (origin.isPlanning && !isReadOnly(skill, layer)) {
    const message = `"${name}" has not run: in plan mode only read-only skills do. Have a plan accepted first.`;
    throw new DispatchError("FORBIDDEN", message);
  }
  if (isForAdmins && !origin.caller.admin && parent?.relation !== "granted") {
    const message = `"${name}" cannot keep to one tenant, as its server's tools do. Use those, or have an override set "enabled": true.`;
    throw new DispatchError("FORBIDDEN", message);
  }
  skill.code.admit?.(args, origin.caller);
}

/** Every call is checked here. */
function validate(incoming: IncomingCall, sent: ResolvedCall, { parameters }: Loaded): ResolvedCall {
  const valid = validateArguments(incoming, sent, parameters);
  requireAllowed(incoming, valid);
  return valid;
}

function admit({ services }: PrepareParts, incoming: IncomingCall, valid: ResolvedCall, loaded: Loaded): Call {
  valid.skill.enter();
  return new Call(incoming, valid, loaded, services);
}
