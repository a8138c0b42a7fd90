import { calls, toolCall } from "../support/endpoints.ts";
import { project } from "../support/project.ts";

export const withPacks = (names, more = {}, files = {}) =>
  project({ include: names.map((name) => `skill-dispatcher/registry/${name}.json`), skills: [], ...more }, files);

/** Overrides under which no shell waits for approval. */
export const UNGUARDED = { "*": { approval: false } };

export const step = (name, args = {}) => calls(toolCall(name, args));

/** The latest result in a request to the model. */
export const lastResult = ({ body }) => JSON.parse(body.messages.findLast(({ role }) => role === "tool").content);
