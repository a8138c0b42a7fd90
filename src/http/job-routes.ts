import type { Job } from "../core/call/job.ts";
import { JOB_STATES } from "../core/call/job.ts";
import type { Caller } from "../core/call/origin.ts";
import { answerShape, decisionShape, denyAllShape, reasonShape, resumeShape } from "../jobs/requests.ts";
import { disconnectSignal, header, periodOf } from "./requests.ts";
import type { Route } from "./route.ts";
import { defineRoute } from "./route.ts";
import type { RouteContext } from "./route-context.ts";
import { arrayOf, BOOLEAN, COUNT, DATE_TIME, integer, JOB_REPLY, objectOf, ref, TEXT } from "./schemas.ts";

const MAX_PAGE_BYTES = 4 * 1024 * 1024;

type Action = (caller: Caller, id: string, body: unknown) => Promise<Job>;

const actionRoute = (action: string, summary: string, act: Action, body: object, isBodyOptional = false): Route =>
  defineRoute({
    id: `${action}Job`,
    summary,
    method: "POST",
    path: `/jobs/:id/${action}`,
    body,
    isBodyOptional,
    response: JOB_REPLY,
    handle: async ({ origin, params, request }) => ({ job: await act(origin.caller, params.id, request.body) }),
  });

export const jobRoutes = ({ service: { jobs } }: RouteContext): Route[] => [
  defineRoute({
    id: "listJobs",
    summary: "List jobs",
    method: "GET",
    path: "/jobs",
    query: {
      state: { enum: JOB_STATES },
      limit: integer(1, 1000),
      cursor: TEXT,
      since: DATE_TIME,
      until: DATE_TIME,
      q: TEXT,
    },
    response: objectOf({ jobs: arrayOf(ref("Job")) }, { nextCursor: TEXT }),
    handle: ({ origin, query }) => jobs.page(origin.caller, { ...query, ...periodOf(query) }, MAX_PAGE_BYTES),
  }),
  defineRoute({
    id: "listDecisions",
    summary: "List what the caller has approved and denied",
    method: "GET",
    path: "/jobs/decisions",
    query: { limit: integer(1, 1000), cursor: TEXT },
    response: objectOf({ decisions: arrayOf(ref("PastDecision")) }, { nextCursor: TEXT }),
    handle: ({ origin, query }) => jobs.decisions(origin.caller, query),
  }),
  defineRoute({
    id: "denyJobs",
    summary: "Deny all the waiting calls of a caller or a skill, for admins",
    method: "POST",
    path: "/jobs/deny",
    body: denyAllShape.schema,
    response: objectOf({ denied: COUNT }),
    handle: async ({ origin, request }) => ({ denied: await jobs.denyAll(origin.caller, request.body) }),
  }),
  defineRoute({
    id: "getJob",
    summary: "Read a job, or wait for it",
    method: "GET",
    path: "/jobs/:id",
    query: { wait: integer(0, 120) },
    response: JOB_REPLY,
    handle: async ({ origin, params, reply, query: { wait = 0 } }) => ({
      job: await jobs.get(origin.caller, params.id, { waitMs: wait * 1000, signal: disconnectSignal(reply) }),
    }),
  }),
  actionRoute(
    "approve",
    "Approve a call",
    (caller, id, body) => jobs.decide(caller, id, true, body),
    decisionShape.schema,
    true,
  ),
  actionRoute(
    "deny",
    "Deny a call",
    (caller, id, body) => jobs.decide(caller, id, false, body),
    decisionShape.schema,
    true,
  ),
  actionRoute("cancel", "Cancel a job", (...args) => jobs.cancel(...args), reasonShape.schema, true),
  actionRoute("answer", "Answer a job's question", (...args) => jobs.answer(...args), answerShape.schema),
  actionRoute(
    "resume",
    "Have an interrupted job go on, for admins",
    (...args) => jobs.resume(...args),
    resumeShape.schema,
  ),
  defineRoute({
    id: "sendSignal",
    summary: "Send a signal to the jobs that wait for it",
    method: "POST",
    path: "/signals/:name",
    body: {},
    isBodyOptional: true,
    response: objectOf({ signal: objectOf({ id: TEXT, delivered: COUNT, isRepeat: BOOLEAN }) }),
    handle: async ({ origin, params, request }) => ({
      signal: await jobs.signal(origin.caller, params.name, request.body, header(request, "idempotency-key")),
    }),
  }),
];
