import { object, project, skill } from "../support/project.ts";

export const PACK = "skill-dispatcher/registry/saved.json";
export const KEYS = {
  ANN: "ann-key-0123456789abcdef",
  BOB: "bob-key-0123456789abcdef",
  SKILLS_API_KEY: "admin-key-0123456789abcdef",
};
export const CLIENTS = [
  { name: "ann", keyEnv: "ANN" },
  { name: "bob", keyEnv: "BOB" },
];

export const echo = (name, fields = {}) =>
  skill(name, { entry: "echo.mjs:echo", parameters: { type: "object" }, ...fields });

export const manifest = (fields = {}) => ({
  include: [PACK],
  skills: [echo("echo", { aliases: ["repeat"], readOnly: true }), echo("pay", { approval: true })],
  ...fields,
});

export const savedProject = (fields) =>
  project(manifest(fields), { "echo.mjs": "export const echo = (args) => args;" });

export const DOUBLE = {
  name: "double",
  description: "Multiply a quantity by two",
  parameters: object({ n: { type: "number" } }, ["n"]),
  code: "return (await skills.echo({ n: args.n * 2 })).n",
};

export const program = (name, code) => ({ name, description: `The ${name} program`, code });
