import { type Phrase, t } from "../language.ts";
import { Badge } from "./parts.tsx";

/** A person's words, and a tone, for each state of a job, outcome of a call and state of a connection. */
const STATES: Record<string, [Phrase, string]> = {
  ok: ["Succeeded", "good"],
  succeeded: ["Succeeded", "good"],
  approved: ["Approved", "good"],
  answered: ["Answered", "good"],
  "plan accepted": ["Accepted", "good"],
  "plan refused": ["Not accepted", "plain"],
  resumed: ["Resumed", "info"],
  started: ["Started", "info"],
  sent: ["Sent", "good"],
  refused: ["Did not fire", "bad"],
  failing: ["Answers with an error", "bad"],
  reachable: ["Reachable", "plain"],
  connected: ["Connected", "good"],
  accepted: ["Queued", "info"],
  queued: ["Queued", "info"],
  running: ["Running", "info"],
  starting: ["Starting", "info"],
  awaiting_approval: ["Needs approval", "warn"],
  APPROVAL_REQUIRED: ["Needs approval", "warn"],
  awaiting_input: ["Needs an answer", "warn"],
  INPUT_REQUIRED: ["Needs an answer", "warn"],
  awaiting_authorization: ["Needs an account", "warn"],
  AUTHORIZATION_REQUIRED: ["Needs an account", "warn"],
  "needs account": ["Needs an account", "warn"],
  "not connected": ["Not connected", "plain"],
  waiting: ["Waiting", "info"],
  WAITING: ["Waiting", "info"],
  "left out": ["Not set up", "warn"],
  cancelled: ["Cancelled", "plain"],
  CANCELLED: ["Cancelled", "plain"],
  denied: ["Denied", "plain"],
  DENIED: ["Denied", "plain"],
  expired: ["Expired", "plain"],
  "not started": ["Not started", "plain"],
  pending: ["Not started", "plain"],
  not_run: ["Not run", "plain"],
  skipped: ["Skipped", "plain"],
  undone: ["Undone", "plain"],
  undo_failed: ["Its undo failed", "bad"],
  paused: ["Paused", "plain"],
  disabled: ["Turned off", "plain"],
  unused: ["Not used", "plain"],
  down: ["Unreachable", "bad"],
  interrupted: ["Interrupted", "bad"],
  INTERRUPTED: ["Interrupted", "bad"],
  INVALID_ARGS: ["Wrong arguments", "bad"],
  INVALID_OUTPUT: ["Wrong result", "bad"],
  UNKNOWN_TOOL: ["No such skill", "bad"],
  FORBIDDEN: ["Not allowed", "bad"],
  TIMEOUT: ["Timed out", "bad"],
  RATE_LIMITED: ["Too many calls", "bad"],
  OVERLOADED: ["Too busy", "bad"],
  SKILL_UNAVAILABLE: ["Unavailable", "bad"],
};

export const wordsFor = (name: string): string => t(STATES[name]?.[0] ?? "Failed");

export const toneOf = (name: string): string => STATES[name]?.[1] ?? "bad";

export const State = ({ name }: { name: string }) => (
  <Badge tone={toneOf(name)} title={name}>
    {wordsFor(name)}
  </Badge>
);
