import { ASYNC, DIRECT } from "../core/call/mode.ts";
import { pageOf } from "../core/registry/paging.ts";
import type { Scope } from "../core/registry/scope.ts";
import { TOOL_FORMATS, toolsAs } from "../core/registry/tools.ts";
import type { View } from "../core/registry/view.ts";
import type { Service } from "../service/service.ts";
import { sendWithEtag, withEtag } from "./etag.ts";
import { send } from "./failures.ts";
import { progressStream } from "./progress-stream.ts";
import { badQuery } from "./query-validation.ts";
import { header, untilDisconnect } from "./requests.ts";
import type { Exchange, Route } from "./route.ts";
import { defineRoute } from "./route.ts";
import type { RouteContext } from "./route-context.ts";
import { arrayOf, BOOLEAN, integer, OBJECT, objectOf, ref, TEXT } from "./schemas.ts";

const wholeList = (view: View) => withEtag({ skills: view.list() });

async function listing(
  service: Service,
  scope: Scope,
  { limit, cursor, q }: { limit?: number; cursor?: string; q?: string },
) {
  const search = q?.trim();
  if (search && cursor !== undefined) throw badQuery("cursor", "left out of a search");
  if (search) return withEtag(await service.findSkills(scope, search, limit));
  if (limit === undefined && cursor === undefined) return scope.view().derive(wholeList, wholeList);
  const page = pageOf(scope.view(), limit ?? 100, cursor);
  if (!page) throw badQuery("cursor", "the nextCursor of an earlier page");
  return withEtag({ skills: page.families.map(({ stable }) => stable.info), nextCursor: page.nextCursor });
}

function callSkill({ service, scheduler, streams, app }: RouteContext, exchange: Exchange, repair?: boolean): void {
  const {
    origin,
    scope,
    request,
    reply,
    params: { name },
  } = exchange;
  const idempotencyKey = header(request, "idempotency-key");
  const async = header(request, "prefer")?.toLowerCase().includes("respond-async");
  // A call with an idempotency key outlives its connection, so that a retry finds its outcome.
  const signal = idempotencyKey === undefined ? () => untilDisconnect(reply) : undefined;
  const author = repair ? "model" : "program";
  const mode = async ? ASYNC : DIRECT;
  const wantsProgress = request.headers.accept === "text/event-stream";
  const progress = wantsProgress ? progressStream(() => streams.open(reply, origin.caller)) : undefined;
  const onProgress = progress?.onProgress;
  const call = () =>
    service.pipeline.call(name, request.body, {
      origin,
      view: scope.view(),
      signal,
      author,
      idempotencyKey,
      mode,
      onProgress,
    });
  scheduler.run(name, reply, call, (result) => {
    if (progress?.end(result)) return;
    if (!async || !result.job) return send(reply, result);
    reply
      .code(202)
      .header("location", `${app.prefix}/jobs/${result.job.id}`)
      .header("preference-applied", "respond-async")
      .send({ job: result.job });
  });
}

export const catalogRoutes = (context: RouteContext): Route[] => [
  defineRoute({
    id: "call",
    summary: "Call a skill",
    method: "POST",
    path: "/skills/:name",
    isCall: true,
    query: { repair: BOOLEAN },
    response: ref("Result"),
    handle: (exchange) => callSkill(context, exchange, exchange.query.repair),
  }),
  defineRoute({
    id: "listSkills",
    summary: "List or search the skills",
    method: "GET",
    path: "/skills",
    showsSkills: true,
    query: { limit: integer(1, 100_000), cursor: TEXT, q: TEXT },
    response: objectOf({ skills: arrayOf(ref("Skill")) }, { nextCursor: TEXT }),
    async handle({ request, reply, scope, query }) {
      sendWithEtag(request, reply, await listing(context.service, scope, query));
      return reply;
    },
  }),
  defineRoute({
    id: "getSkill",
    summary: "Describe one skill",
    method: "GET",
    path: "/skills/:name",
    showsSkills: true,
    query: { bound: BOOLEAN },
    response: ref("Skill"),
    handle({ request, reply, scope, query, params: { name } }) {
      const skill = scope.view().skill(name);
      if (!skill) throw scope.view().unknown(name);
      sendWithEtag(request, reply, withEtag(query.bound ? { ...skill.info, bound: skill.bound } : skill.info));
    },
  }),
  defineRoute({
    id: "listTools",
    summary: "The skills as a provider takes them",
    method: "GET",
    path: "/tools",
    showsSkills: true,
    query: { format: { enum: TOOL_FORMATS } },
    response: objectOf({ tools: arrayOf(OBJECT) }),
    handle({ request, reply, scope, query: { format = "openai" } }) {
      const tools = ({ families }: View) => withEtag({ tools: toolsAs(families, format) });
      sendWithEtag(request, reply, scope.view().derive(`tools ${format}`, tools));
    },
  }),
];
