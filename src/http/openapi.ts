import type { View } from "../core/view.ts";
import { embeddedSchema } from "../schema/embedded.ts";
import type { JsonSchema } from "../schema/walk.ts";
import { packageVersion } from "../util/package.ts";
import { A_JOB, BOOLEAN, OWN_ROUTES, type Route, ref, SCHEMAS, success, TEXT } from "./route-schemas.ts";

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
  for (const [key, { id, summary, ...route }] of Object.entries(OWN_ROUTES)) {
    const [method = "", path = ""] = key.split(" ");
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
