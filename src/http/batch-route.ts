import type { CallResult } from "../core/call/call-result.ts";
import { DispatchError } from "../core/call/errors.ts";
import { MAX_VALUE_SIZE } from "../core/values/json-value.ts";
import { requestShape } from "../core/values/request-shape.ts";
import { mapParallel } from "../util/parallel.ts";
import { JSON_TYPE } from "./failures.ts";
import { requesterOf } from "./requests.ts";
import type { Route } from "./route.ts";
import { defineRoute } from "./route.ts";
import type { RouteContext } from "./route-context.ts";
import { arrayOf, BOOLEAN, objectOf, ref } from "./schemas.ts";

const MAX_CALLS = 100;
const CONCURRENCY = 16;

const batchShape = requestShape<{ calls: { skill: string; args?: unknown }[] }>(
  {
    calls: {
      type: "array",
      maxItems: MAX_CALLS,
      items: {
        type: "object",
        properties: { skill: { type: "string" }, args: {} },
        required: ["skill"],
        additionalProperties: false,
      },
    },
  },
  ["calls"],
);

/** Serializes each result. Together they share the size limit of one result, in order of completion. */
function resultWriter(): (result: CallResult) => string {
  let remaining = MAX_VALUE_SIZE;
  return (result) => {
    const json = JSON.stringify(result);
    if (!result.ok) return json;
    // The first always fits, since a result's own limit does not count the escapes in its JSON.
    if (json.length > remaining && remaining < MAX_VALUE_SIZE) {
      const message = `"${result.skill}" ran, but its result does not fit in this batch. Send fewer calls at once.`;
      const error = new DispatchError("INVALID_OUTPUT", message);
      return JSON.stringify({ ...result, ok: false, result: undefined, error });
    }
    remaining -= json.length;
    return json;
  };
}

export const batchRoute = ({ service }: RouteContext): Route =>
  defineRoute({
    id: "batch",
    summary: "Call several skills",
    method: "POST",
    path: "/batch",
    query: { repair: BOOLEAN },
    body: batchShape.schema,
    response: objectOf({ results: arrayOf(ref("Result")) }),
    async handle(exchange) {
      const { origin, scope, signal } = requesterOf(exchange);
      const {
        request,
        reply,
        query: { repair },
      } = exchange;
      const write = resultWriter();
      const results = await mapParallel(batchShape.parse(request.body).calls, CONCURRENCY, async ({ skill, args }) =>
        write(
          await service.pipeline.call(skill, args, {
            origin,
            view: scope.view(),
            signal,
            author: repair ? "model" : "program",
          }),
        ),
      );
      return reply.type(JSON_TYPE).send(`{"results":[${results.join()}]}`);
    },
  });
