import type { FastifyInstance } from "fastify";
import { DispatchError } from "../core/errors.ts";
import { MAX_VALUE_SIZE } from "../core/json-value.ts";
import { requestShape } from "../core/request-shape.ts";
import type { CallResult } from "../core/types.ts";
import { once } from "../util/async.ts";
import { mapParallel } from "../util/parallel.ts";
import { callRequest, hangUpSignal, refuseIdempotencyKey, type Surface } from "./exchange.ts";
import { JSON_TYPE } from "./failures.ts";

const MAX_CALLS = 100;
const WIDTH = 16;

export const batchShape = requestShape<{ calls: { skill: string; args?: unknown }[] }>(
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

/** Gives each result's JSON. Together they get the room that one result has, in the order in which they end. */
function resultWriter(): (result: CallResult) => string {
  let room = MAX_VALUE_SIZE;
  return (result) => {
    const json = JSON.stringify(result);
    if (!result.ok) return json;
    // The first always fits, since a result's own limit does not count the escapes in its JSON.
    if (json.length > room && room < MAX_VALUE_SIZE) {
      const message = `"${result.skill}" ran, but its result does not fit in this batch. Send fewer calls at once.`;
      const error = new DispatchError("INVALID_OUTPUT", message);
      return JSON.stringify({ ...result, ok: false, result: undefined, error });
    }
    room -= json.length;
    return json;
  };
}

export function addBatchRoute(app: FastifyInstance, surface: Surface): void {
  app.post("/batch", async (request, reply) => {
    refuseIdempotencyKey(request);
    const signal = once(() => hangUpSignal(reply));
    const write = resultWriter();
    const results = await mapParallel(batchShape.parse(request.body).calls, WIDTH, async ({ skill, args }) =>
      write(await surface.service.dispatch.call(skill, args, callRequest(surface, request, signal.value ?? signal))),
    );
    return reply.type(JSON_TYPE).send(`{"results":[${results.join()}]}`);
  });
}
