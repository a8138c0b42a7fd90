import { DispatchError } from "../core/call/errors.ts";
import { feedbackShape } from "../search/feedback.ts";
import { SOURCES } from "../store/known-requests.ts";
import { clip } from "../util/text.ts";
import { defineRoute, type Route } from "./route.ts";
import type { RouteContext } from "./route-context.ts";
import { arrayOf, COUNT, integer, objectOf, TEXT } from "./schemas.ts";

const PAGE_SIZE = 1000;

export const feedbackRoutes = ({ service: { feedback } }: RouteContext): Route[] => [
  defineRoute({
    id: "addFeedback",
    summary: "Store requests that are known to belong to a skill, for admins",
    method: "POST",
    path: "/feedback",
    access: "admins",
    body: feedbackShape.schema,
    response: objectOf({ added: COUNT, dropped: COUNT }),
    handle: ({ origin, request }) => feedback.add(origin.caller, request.body),
  }),
  defineRoute({
    id: "listFeedback",
    summary: "List the known requests, for admins",
    method: "GET",
    path: "/feedback",
    access: "admins",
    query: {
      skill: TEXT,
      source: { enum: SOURCES },
      limit: integer(1, PAGE_SIZE),
      cursor: integer(0, Number.MAX_SAFE_INTEGER),
    },
    response: objectOf({ examples: arrayOf(objectOf({ id: TEXT, request: TEXT, skill: TEXT })) }, { nextCursor: TEXT }),
    async handle({ origin, query: { skill, source, limit = PAGE_SIZE, cursor = 0 } }) {
      const all = await feedback.list(origin.caller, { skill, source });
      const end = cursor + limit;
      return { examples: all.slice(cursor, end), ...(end < all.length && { nextCursor: `${end}` }) };
    },
  }),
  defineRoute({
    id: "clearFeedback",
    summary: "Remove the known requests of a skill or a source, for admins",
    method: "DELETE",
    path: "/feedback",
    access: "admins",
    query: { skill: TEXT, source: { enum: SOURCES } },
    response: objectOf({ removed: COUNT }),
    handle: async ({ origin, query }) => ({ removed: await feedback.remove(origin.caller, query) }),
  }),
  defineRoute({
    id: "removeFeedback",
    summary: "Remove one known request, for admins",
    method: "DELETE",
    path: "/feedback/:id",
    access: "admins",
    response: objectOf({ removed: COUNT }),
    async handle({ origin, params: { id } }) {
      const removed = await feedback.remove(origin.caller, { id });
      if (removed === 0) throw new DispatchError("NOT_FOUND", `There is no known request "${clip(id, 40)}".`);
      return { removed };
    },
  }),
];
