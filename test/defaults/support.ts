import { mockServer } from "../support/endpoints.ts";
import { object, open, project, skill } from "../support/project.ts";

export const TEXT = { type: "string" };
export const NUMBER = { type: "number" };
export const as = (claims, name = "mei") => ({ caller: { name, claims } });
export const outcomeOf = (result) => (result.ok ? "ok" : result.error.code);
export const problemsOf = async (skills) => (await skills.check()).map(({ message }) => message);

/** `run` notes each call in the file "effects". */
export const FILES = {
  effects: "",
  "a.mjs": `import { appendFileSync } from "node:fs";
    export const echo = (args) => args;
    export const run = (args, { paths }) => (appendFileSync(paths.root + "/effects", JSON.stringify(args) + "\\n"), args);
    export const fail = () => { throw Object.assign(new Error("No stock."), { name: "SkillError" }) };`,
};
export const effectsIn = ({ read }) => read("effects").split("\n").filter(Boolean);
export const handler = (name, fields) => skill(name, { entry: "a.mjs", parameters: { type: "object" }, ...fields });

/** The skill "it" on a connection to a mock, beside `others`. */
export async function api(http, answer = () => ({}), { connection, others = [], env, ...fields } = {}) {
  const upstream = await mockServer(answer);
  const record = skill("it", {
    parameters: object({ a: {}, b: {} }),
    http: { connection: "api", url: "/x", ...http },
    ...fields,
  });
  const connections = { api: { http: { baseUrl: upstream.url, ...connection } } };
  const opened = await open(project({ connections, skills: [record, ...others] }, FILES), env);
  return { ...opened, ...upstream, it: (args, options) => opened.skills.call("it", args, options) };
}

/** Answers with these statuses in turn, and then with the last. */
export const statuses =
  (...list) =>
  (_, response, index) =>
    response.writeHead(list[Math.min(index, list.length - 1)], { "retry-after": "0" }).end();
