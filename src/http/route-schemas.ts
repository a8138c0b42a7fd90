import { chatShape } from "../agent/chat.ts";
import { routeShape } from "../agent/route.ts";
import { JOB_STATES } from "../core/job.ts";
import { TOOL_FORMATS } from "../core/tools.ts";
import { answerShape, denyAllShape } from "../jobs/jobs.ts";
import { batchShape } from "./batch-route.ts";

export const [TEXT, OBJECT, BOOLEAN] = [{ type: "string" }, { type: "object" }, { type: "boolean" }];
export const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` });
const arrayOf = (items: object) => ({ type: "array", items });
const objectOf = (required: Record<string, object>, optional = {}) => ({
  type: "object",
  properties: { ...required, ...optional },
  required: Object.keys(required),
});
const whole = (minimum: number, maximum: number) => ({ type: "integer", minimum, maximum });
const VIOLATIONS = arrayOf(objectOf({ path: TEXT, message: TEXT }));
export const success = (result: object) =>
  objectOf({ ok: { const: true }, skill: TEXT, callId: TEXT, result }, { version: TEXT, repairs: VIOLATIONS });

export const SCHEMAS = {
  Error: objectOf({ code: TEXT, message: TEXT }, { details: VIOLATIONS, retryAfterSeconds: { type: "number" } }),
  Failure: objectOf({ ok: { const: false }, error: ref("Error") }, { skill: TEXT, callId: TEXT, job: ref("Job") }),
  Result: { oneOf: [success({}), ref("Failure")] },
  Job: objectOf(
    { id: TEXT, skill: TEXT, state: TEXT },
    { args: OBJECT, clipped: BOOLEAN, result: {}, error: ref("Error"), progress: OBJECT },
  ),
  Skill: objectOf({ name: TEXT, description: TEXT, parameters: OBJECT }),
};

export const A_JOB = objectOf({ job: ref("Job") });

export interface Route {
  /** It takes the headers of a call, and may answer with a job. */
  isCall?: boolean;
  query?: Record<string, object>;
  body?: object;
  /** A schema for JSON, or another media type. */
  gives: object | string;
  isPublic?: boolean;
}

/** By method and path. */
export const OWN_ROUTES: Record<string, Route & { id: string; summary: string }> = {
  "get /skills": {
    id: "listSkills",
    summary: "List or search the skills",
    query: { limit: whole(1, 100_000), cursor: TEXT, q: TEXT },
    gives: objectOf({ skills: arrayOf(ref("Skill")) }, { nextCursor: TEXT }),
  },
  "get /skills/{name}": {
    id: "getSkill",
    summary: "Describe one skill",
    gives: ref("Skill"),
  },
  "post /batch": {
    id: "batch",
    summary: "Call several skills",
    body: batchShape.schema,
    gives: objectOf({ results: arrayOf(ref("Result")) }),
  },
  "post /route": {
    id: "route",
    summary: "Let the model pick the skill",
    body: routeShape.schema,
    gives: objectOf({ calls: arrayOf(OBJECT), text: TEXT }),
  },
  "get /tools": {
    id: "listTools",
    summary: "The skills as a provider takes them",
    query: { format: { enum: TOOL_FORMATS } },
    gives: objectOf({ tools: arrayOf(OBJECT) }),
  },
  "get /jobs": {
    id: "listJobs",
    summary: "List jobs",
    query: { state: { enum: JOB_STATES }, limit: whole(1, 1000), before: TEXT, cursor: TEXT },
    gives: objectOf({ jobs: arrayOf(ref("Job")) }, { nextCursor: TEXT }),
  },
  "post /jobs/deny": {
    id: "denyJobs",
    summary: "Deny all the waiting calls of a caller or a skill, for admins",
    body: denyAllShape.schema,
    gives: objectOf({ denied: { type: "integer" } }),
  },
  "get /jobs/{id}": {
    id: "getJob",
    summary: "Read a job, or wait for it",
    query: { wait: whole(0, 120) },
    gives: A_JOB,
  },
  "post /jobs/{id}/approve": {
    id: "approveJob",
    summary: "Approve a call, for admins",
    gives: A_JOB,
  },
  "post /jobs/{id}/deny": {
    id: "denyJob",
    summary: "Deny a call, for admins",
    gives: A_JOB,
  },
  "post /jobs/{id}/cancel": {
    id: "cancelJob",
    summary: "Cancel a job",
    gives: A_JOB,
  },
  "post /jobs/{id}/answer": {
    id: "answerJob",
    summary: "Answer a job's question",
    body: answerShape.schema,
    gives: A_JOB,
  },
  "post /chat": {
    id: "chat",
    summary: "One turn of the agent loop",
    body: chatShape.schema,
    gives: objectOf({ threadId: TEXT, text: TEXT, calls: arrayOf(OBJECT), stopReason: TEXT }),
  },
  "get /threads": {
    id: "listThreads",
    summary: "List the caller's threads",
    query: { limit: whole(1, 1000) },
    gives: objectOf({ threads: arrayOf(OBJECT) }),
  },
  "get /threads/{id}": {
    id: "getThread",
    summary: "Read a thread",
    gives: objectOf({ thread: OBJECT }),
  },
  "delete /threads/{id}": {
    id: "deleteThread",
    summary: "Delete a thread",
    gives: objectOf({ ok: BOOLEAN }),
  },
  "get /me": {
    id: "me",
    summary: "Who is calling, and whether a model is set",
    gives: objectOf({ caller: OBJECT, model: OBJECT }),
  },
  "get /events": {
    id: "events",
    summary: "Hear of changes",
    gives: "text/event-stream",
  },
  "get /calls": {
    id: "listCalls",
    summary: "Recent calls, for admins",
    query: { skill: TEXT, caller: TEXT, outcome: TEXT, limit: whole(1, 5000) },
    gives: objectOf({ calls: arrayOf(OBJECT) }),
  },
  "get /status": {
    id: "status",
    summary: "Problems, reloads and canaries, for admins",
    gives: OBJECT,
  },
  "get /metrics": {
    id: "metrics",
    summary: "Prometheus metrics, for admins",
    gives: "text/plain",
  },
  "post /mcp": {
    id: "mcp",
    summary: "MCP over Streamable HTTP",
    body: OBJECT,
    gives: OBJECT,
  },
  "get /openapi.json": {
    id: "openapi",
    summary: "This document",
    gives: OBJECT,
  },
  "get /healthz": {
    id: "health",
    summary: "Whether the process is up",
    gives: objectOf({ ok: BOOLEAN }),
    isPublic: true,
  },
  "get /readyz": {
    id: "readiness",
    summary: "Whether it takes calls",
    gives: objectOf({ ok: BOOLEAN }),
    isPublic: true,
  },
};
