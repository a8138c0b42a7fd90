import { defineRoute, type Route } from "./route.ts";
import type { RouteContext } from "./route-context.ts";
import { arrayOf, OBJECT, objectOf, TEXT } from "./schemas.ts";

const SAVED_SKILL = objectOf(
  { id: TEXT, caller: TEXT, owner: TEXT, name: TEXT, description: TEXT, code: TEXT, updatedAt: TEXT },
  { parameters: OBJECT },
);

export const savedRoutes = ({ service }: RouteContext): Route[] => [
  defineRoute({
    id: "listSaved",
    summary: "List the skills that callers have saved, for admins",
    method: "GET",
    path: "/saved",
    access: "admins",
    query: { of: TEXT, cursor: TEXT },
    response: objectOf({ skills: arrayOf(SAVED_SKILL) }, { nextCursor: TEXT }),
    handle: async ({ origin, query }) => (await service.savedSkills()).list(origin.caller, query),
  }),
  defineRoute({
    id: "deleteSaved",
    summary: "Delete a saved skill, for admins",
    method: "DELETE",
    path: "/saved/:id",
    access: "admins",
    response: objectOf({ deleted: TEXT }),
    async handle({ origin, params: { id } }) {
      await (await service.savedSkills()).delete(origin.caller, id);
      return { deleted: id };
    },
  }),
];
