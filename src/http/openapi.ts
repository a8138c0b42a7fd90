import { chatShape } from "../agent/chat.ts";
import { routeShape } from "../agent/route.ts";
import { JOB_STATES } from "../core/job.ts";
import { TOOL_FORMATS } from "../core/tools.ts";
import type { View } from "../core/view.ts";
import { embeddedSchema } from "../schema/embedded.ts";
import type { JsonSchema } from "../schema/walk.ts";
import { answerShape } from "../state/jobs.ts";
import { packageVersion } from "../util/package.ts";
import { batchShape } from "./skill-routes.ts";

const [TEXT, OBJECT, BOOLEAN] = [{ type: "string" }, { type: "object" }, { type: "boolean" }];
const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` });
const listOf = (items: object) => ({ type: "array", items });
const objectOf = (required: Record<string, object>, optional = {}) => ({
  type: "object",
  properties: { ...required, ...optional },
  required: Object.keys(required),
});
const whole = (minimum: number, maximum: number) => ({ type: "integer", minimum, maximum });
const VIOLATIONS = listOf(objectOf({ path: TEXT, message: TEXT }));
const success = (result: object) =>
  objectOf({ ok: { const: true }, skill: TEXT, callId: TEXT, result }, { version: TEXT, repairs: VIOLATIONS });

const SCHEMAS = {
  Error: objectOf({ code: TEXT, message: TEXT }, { details: VIOLATIONS, retryAfterSeconds: { type: "number" } }),
  Failure: objectOf({ ok: { const: false }, error: ref("Error") }, { skill: TEXT, callId: TEXT, job: ref("Job") }),
  Result: { oneOf: [success({}), ref("Failure")] },
  Job: objectOf(
    { id: TEXT, skill: TEXT, args: OBJECT, state: TEXT },
    { result: {}, error: ref("Error"), progress: OBJECT },
  ),
  Skill: objectOf({ name: TEXT, description: TEXT, parameters: OBJECT }),
};

const A_JOB = objectOf({ job: ref("Job") });

interface Route {
  /** It takes the headers of a call, and may answer with a job. */
  isCall?: boolean;
  query?: Record<string, object>;
  body?: object;
  /** A schema for JSON, or another media type. */
  gives: object | string;
  isPublic?: boolean;
}

/** By method, path, operation id and summary. */
const OWN_ROUTES: [string, string, string, string, Route][] = [
  [
    "get",
    "/skills",
    "listSkills",
    "List or search the skills",
    {
      query: { limit: whole(1, 100_000), cursor: TEXT, q: TEXT },
      gives: objectOf({ skills: listOf(ref("Skill")) }, { nextCursor: TEXT }),
    },
  ],
  ["get", "/skills/{name}", "getSkill", "Describe one skill", { gives: ref("Skill") }],
  [
    "post",
    "/batch",
    "batch",
    "Call several skills",
    { body: batchShape.schema, gives: objectOf({ results: listOf(ref("Result")) }) },
  ],
  [
    "post",
    "/route",
    "route",
    "Let the model pick the skill",
    { body: routeShape.schema, gives: objectOf({ calls: listOf(OBJECT), text: TEXT }) },
  ],
  [
    "get",
    "/tools",
    "listTools",
    "The skills as a provider takes them",
    { query: { format: { enum: TOOL_FORMATS } }, gives: objectOf({ tools: listOf(OBJECT) }) },
  ],
  [
    "get",
    "/jobs",
    "listJobs",
    "List jobs",
    {
      query: { state: { enum: JOB_STATES }, limit: whole(1, 1000), before: TEXT },
      gives: objectOf({ jobs: listOf(ref("Job")) }),
    },
  ],
  ["get", "/jobs/{id}", "getJob", "Read a job, or wait for it", { query: { wait: whole(0, 120) }, gives: A_JOB }],
  ["post", "/jobs/{id}/approve", "approveJob", "Approve a call, for admins", { gives: A_JOB }],
  ["post", "/jobs/{id}/deny", "denyJob", "Deny a call, for admins", { gives: A_JOB }],
  ["post", "/jobs/{id}/cancel", "cancelJob", "Cancel a job", { gives: A_JOB }],
  ["post", "/jobs/{id}/answer", "answerJob", "Answer a job's question", { body: answerShape.schema, gives: A_JOB }],
  [
    "post",
    "/chat",
    "chat",
    "One turn of the agent loop",
    {
      body: chatShape.schema,
      gives: objectOf({ threadId: TEXT, text: TEXT, calls: listOf(OBJECT), stopReason: TEXT }),
    },
  ],
  [
    "get",
    "/threads",
    "listThreads",
    "List the caller's threads",
    { query: { limit: whole(1, 1000) }, gives: objectOf({ threads: listOf(OBJECT) }) },
  ],
  ["get", "/threads/{id}", "getThread", "Read a thread", { gives: objectOf({ thread: OBJECT }) }],
  ["delete", "/threads/{id}", "deleteThread", "Delete a thread", { gives: objectOf({ ok: BOOLEAN }) }],
  [
    "get",
    "/me",
    "me",
    "Who is calling, and whether a model is set",
    { gives: objectOf({ caller: OBJECT, model: OBJECT }) },
  ],
  ["get", "/events", "events", "Hear of changes", { gives: "text/event-stream" }],
  [
    "get",
    "/calls",
    "listCalls",
    "Recent calls, for admins",
    {
      query: { skill: TEXT, caller: TEXT, outcome: TEXT, limit: whole(1, 5000) },
      gives: objectOf({ calls: listOf(OBJECT) }),
    },
  ],
  ["get", "/status", "status", "Problems, reloads and canaries, for admins", { gives: OBJECT }],
  ["get", "/metrics", "metrics", "Prometheus metrics, for admins", { gives: "text/plain" }],
  ["post", "/mcp", "mcp", "MCP over Streamable HTTP", { body: OBJECT, gives: OBJECT }],
  ["get", "/openapi.json", "openapi", "This document", { gives: OBJECT }],
  ["get", "/healthz", "health", "Whether the process is up", { gives: objectOf({ ok: BOOLEAN }), isPublic: true }],
  ["get", "/readyz", "readiness", "Whether it takes calls", { gives: objectOf({ ok: BOOLEAN }), isPublic: true }],
];

const json = (schema: object) => ({ "application/json": { schema } });
const FAILURE = { $ref: "#/components/responses/Failure" };

function operation(path: string, { query = {}, body, gives, isPublic, isCall }: Route) {
  const parameters = [
    ...Array.from(path.matchAll(/\{(\w+)\}/g), ([, name]) => ({ name, in: "path", required: true, schema: TEXT })),
    ...Object.entries(query).map(([name, schema]) => ({ name, in: "query", schema })),
    ...(isCall ? ["Prefer", "Idempotency-Key", "X-Routing-Key"] : []).map((name) => ({
      name,
      in: "header",
      schema: TEXT,
    })),
  ];
  return {
    parameters,
    requestBody: body && { required: true, content: json(body) },
    responses: {
      200: { description: "Success", content: typeof gives === "string" ? { [gives]: { schema: TEXT } } : json(gives) },
      ...(isCall && { 202: { description: "Stored as a job, for Prefer: respond-async", content: json(A_JOB) } }),
      default: FAILURE,
    },
    security: isPublic ? [] : undefined,
  };
}

/** OpenAPI 3.1 for what one caller sees. */
export function openApiDocument(view: View, prefix: string, needsKey: boolean) {
  const schemas: Record<string, object> = { ...SCHEMAS };
  const paths: Record<string, Record<string, object>> = {};
  for (const { name, stable } of view.families.filter((family) => family.stable.schemaErrors.length === 0)) {
    const { title, description, tags = ["skills"], returns } = stable.record;
    const component = (part: string, schema: JsonSchema) => {
      schemas[`${name}.${part}`] = embeddedSchema(schema, ref(`${name}.${part}`).$ref);
      return ref(`${name}.${part}`);
    };
    const route = {
      isCall: true,
      query: { repair: BOOLEAN },
      body: component("args", { type: "object", ...stable.parameters }),
      gives: success(returns ? component("result", returns) : {}),
    };
    paths[`/skills/${name}`] = {
      post: { operationId: name, summary: title ?? name, description, tags, ...operation("", route) },
    };
  }
  for (const [method, path, id, summary, route] of OWN_ROUTES) {
    // No skill's name has a dot, so the ids cannot clash.
    paths[path] = {
      ...paths[path],
      [method]: { operationId: `service.${id}`, summary, tags: ["service"], ...operation(path, route) },
    };
  }
  return {
    openapi: "3.1.0",
    info: { title: "skill-dispatcher", version: packageVersion() },
    servers: [{ url: prefix || "/" }],
    security: needsKey ? [{ key: [] }] : [],
    paths,
    components: {
      schemas,
      responses: { Failure: { description: "A failure. Its code says which.", content: json(ref("Failure")) } },
      securitySchemes: { key: { type: "http", scheme: "bearer" } },
    },
  };
}
