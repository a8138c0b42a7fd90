// What callers send about jobs.

import { requestShape } from "../core/values/request-shape.ts";
import type { Resumption } from "./workflows/wakes.ts";

export interface JobFilter {
  state?: string;
  /** A part of the skill's name or the caller's, or a job's id. */
  q?: string;
  /** 100 by default. */
  limit?: number;
  /** Only jobs older than the one with this id. */
  cursor?: string;
  /** Only jobs made from this time on, and before that, in milliseconds since 1970. */
  since?: number;
  until?: number;
}

export const jobFilterShape = requestShape<JobFilter>({
  state: { type: "string" },
  q: { type: "string" },
  limit: { type: "integer", minimum: 1 },
  cursor: { type: "string" },
  since: { type: "number" },
  until: { type: "number" },
});

export type DecisionFilter = Pick<JobFilter, "limit" | "cursor">;

export const decisionFilterShape = requestShape<DecisionFilter>({
  limit: { type: "integer", minimum: 1 },
  cursor: { type: "string" },
});

/** The waiting calls that match all that is given. */
export interface WaitingCalls {
  caller?: string;
  skill?: string;
}

/** `askedAt` is the job's `updatedAt` when it asked, and keeps an answer from going to a later question. */
export const answerShape = requestShape<{ answer: string; askedAt?: string }>(
  { answer: { type: "string", maxLength: 100_000 }, askedAt: { type: "string" } },
  ["answer"],
);
const REASON = { type: "string", maxLength: 2000 };
export const reasonShape = requestShape<{ reason?: string }>({ reason: REASON });
export const denyAllShape = requestShape<WaitingCalls & { reason?: string }>({
  caller: { type: "string" },
  skill: { type: "string" },
  reason: REASON,
});

/** `step` keeps a decision from going to a later step than the one that was read. */
export const decisionShape = requestShape<{ reason?: string; step?: string }>({
  reason: REASON,
  step: { type: "string" },
});
export const resumeShape = requestShape<Resumption & { step?: string }>({
  retry: { type: "boolean", enum: [true] },
  result: {},
  step: { type: "string" },
});
