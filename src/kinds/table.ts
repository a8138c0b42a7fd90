// Every kind of skill, under the name of the record's field that chooses it.
export { agent } from "./agent/agent.ts";
export { command } from "./command/command.ts";
export { entry } from "./entry/entry.ts";
export { http } from "./http/http.ts";
export { sql } from "./sql/sql.ts";
export { steps } from "./steps/steps.ts";
