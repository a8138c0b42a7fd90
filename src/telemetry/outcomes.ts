import { JOB_ACTIONS } from "../core/call/job.ts";
import { WAITING_CODES } from "../core/call/waiting.ts";
import type { LoggedCall } from "./call-log.ts";

/** Lines of earlier releases have no `ended`. After these outcomes, such a call got another line. */
const INTERIM_OUTCOMES = ["accepted", "approved", "answered", ...WAITING_CODES];

export const endsCall = ({ ended, running, outcome }: LoggedCall): boolean =>
  ended ?? !(running || INTERIM_OUTCOMES.includes(outcome));

/** Its outcome is what was done to a job, and not what a run came to. */
export const isActionOutcome = ({ outcome }: LoggedCall): boolean =>
  (JOB_ACTIONS as readonly string[]).includes(outcome);

export const isFailure = (line: LoggedCall): boolean =>
  endsCall(line) && !isActionOutcome(line) && !["ok", "accepted"].includes(line.outcome);
