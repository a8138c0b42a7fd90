import { JOB_ACTIONS } from "../core/call/job.ts";
import { WAITING_CODES } from "../core/call/waiting.ts";
import type { LoggedCall } from "./call-log.ts";

/** Outcomes after which the call gets another line. */
const INTERIM_OUTCOMES = ["accepted", "approved", "answered", "resumed", ...WAITING_CODES];

export const isInterim = ({ outcome, running }: LoggedCall) => running === true || INTERIM_OUTCOMES.includes(outcome);
export const isFailure = (call: LoggedCall) => !isInterim(call) && !["ok", ...JOB_ACTIONS].includes(call.outcome);
