import { calls, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { ANY_ARGS, project, serve, skill } from "../support/project.ts";

const source = `import { appendFileSync } from "node:fs";
export const find = () => ({ total: 5 });
export const act = (_, { paths }) => (appendFileSync(paths.root + "/effects", "x"), "refunded");
export const ask = (_, ctx) => ctx.ask("Sure?");
export const shout = async (_, next) => { const outcome = await next(); return { ...outcome, result: outcome.result?.toUpperCase() } };`;

const ORDERS = [
  skill("orders_find", { entry: "a.mjs:find", readOnly: true }),
  skill("orders_note", { entry: "a.mjs:act" }),
  skill("orders_refund", { entry: "a.mjs:act", approval: true }),
  skill("payroll", { entry: "a.mjs:find", parameters: ANY_ARGS }),
];
export const support = (fields = {}, agent = {}) =>
  skill("support", { agent: { instructions: "你是客服。", skills: ["orders*"], ...agent }, ...fields });
export const calling = (name) => calls(toolCall(name, name.startsWith("support") ? { message: "Help" } : {}));
/** Calls a skill, and then says what it returned. */
export const relaying =
  (name) =>
  ({ body: { messages } }) =>
    messages.at(-1).role === "tool" ? says(`It gave ${messages.at(-1).content}`) : calling(name);

/** The client `desk` sees only the skills whose names begin with "support". */
export async function supportDesk(steps, { agents = [support()], env, ...manifest } = {}) {
  const model = await scriptedModel(...[steps].flat());
  const scopes = { desk: { allow: ["support*"] }, none: { allow: ["payroll"] } };
  const clients = Object.keys(scopes).map((name) => ({ name, keyEnv: name.toUpperCase(), scope: name }));
  const place = project(
    { skills: [...ORDERS, ...agents], scopes, clients, ...manifest },
    { "a.mjs": source, effects: "" },
  );
  const served = await serve(place, {
    ...model.env,
    DESK: "desk-key",
    NONE: "none-key",
    SKILLS_API_KEY: "admin-key",
    ...env,
  });
  const bodies = () => model.requests.map(({ body }) => body);
  const offered = (index) =>
    bodies()
      .at(index)
      .tools?.map((tool) => tool.function.name);
  return { ...served, model, bodies, offered, desk: served.as("desk-key"), admin: served.as("admin-key") };
}
