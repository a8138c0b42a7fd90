import { expect, test } from "vitest";
import { toAiSdkTools } from "../../dist/ai-sdk.js";
import { toLangChainTools } from "../../dist/langchain.js";
import { calls, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { mcpClient } from "../support/mcp.ts";
import { cli, object, project, serve, skill } from "../support/project.ts";

const parameters = object({
  value: { type: ["number", "null"] },
  text: { type: "string" },
  price: { multipleOf: 0.01 },
  size: { default: 3 },
});
const record = (name, fields) => skill(name, { entry: "a.mjs", parameters, ...fields });
const manifest = {
  skills: [
    record("echo", { aliases: ["repeat"] }),
    record("off", { enabled: false }),
    record("secret", { version: "1.0.0", aliases: ["covert"] }),
    record("gone", { entry: "gone.mjs" }),
    record("nothing", { entry: "a.mjs:nothing" }),
    record("big", { entry: "a.mjs:big" }),
    record("masked"),
    record("refused"),
  ],
  hooks: [
    { entry: "hooks.mjs:mask", skills: ["masked"] },
    { entry: "hooks.mjs:refuse", skills: ["refused"] },
  ],
  scopes: { desk: { deny: ["secret"] } },
  clients: [{ name: "desk", keyEnv: "DESK", scope: "desk" }],
};
const files = {
  "a.mjs": "export const run = (args) => args; export const nothing = () => {}; export const big = () => 1n",
  "hooks.mjs": `export const mask = async (_, next) => ({ ok: true, result: { ...(await next()).result, text: "***" } });
    export const refuse = () => ({ ok: false, error: { code: "FORBIDDEN", message: "Not today" } });`,
};

const CASES = [
  ["echo", undefined, { size: 3 }],
  ["echo", { value: null }, { value: null, size: 3 }],
  ["repeat", { text: '{"a":1}', price: 19.99 }, { text: '{"a":1}', price: 19.99, size: 3 }],
  ["echo", { text: "007" }, { text: "007", size: 3 }],
  ["echo", { value: "many" }, "INVALID_ARGS"],
  ["nothing", {}, null],
  ["big", {}, "INVALID_OUTPUT"],
  ["gone", {}, "SKILL_UNAVAILABLE"],
  ["masked", { text: "13800138000" }, { text: "***", size: 3 }],
  ["refused", {}, "FORBIDDEN"],
  ...["off", "constructor", "__proto__"].map((name) => [name, {}, "UNKNOWN_TOOL"]),
];
const HIDDEN = ["secret", "covert", "secret@1.0.0", "secre"].map((name) => [name, {}, "UNKNOWN_TOOL"]);
const UNKNOWN = { ok: false, error: { code: "UNKNOWN_TOOL", message: "" } };

async function overMcp(kind, target) {
  const { call } = await mcpClient(kind, target);
  return (name, args) =>
    call(name, args).then(
      ({ _meta, content }) => ({
        ..._meta["skill-dispatcher/call"],
        result: _meta["skill-dispatcher/call"].ok && JSON.parse(content[0].text),
      }),
      ({ code, message }) => code === -32602 && { ok: false, error: { code: "UNKNOWN_TOOL", message } },
    );
}
const asking = (desk, path) => async (name, args) =>
  (await desk.post(path, { message: JSON.stringify([name, args ?? ""]) })).body.calls[0];
const byName = (tools, run) => (name, args) =>
  tools.has(name === "repeat" ? "echo" : name)
    ? run(tools.get(name === "repeat" ? "echo" : name), args ?? {})
    : UNKNOWN;

const asJob = (desk) => async (name, args) => {
  const { body } = await desk.post(`/skills/${name}`, args, { prefer: "respond-async" });
  if (!body.job) return body;
  const { job } = (await desk.get(`/jobs/${body.job.id}?wait=10`)).body;
  return { ...job, ok: job.state === "succeeded" };
};

/** A skill whose one step is the call. A refusal's code is the step's own, since the skill around it has begun. */
const asStep =
  ({ skills, save }) =>
  async (name, args) => {
    const step = skill("step", { steps: [{ id: "only", skill: name, args }] });
    save({ ...manifest, skills: [...manifest.skills, step] });
    await skills.reload();
    let inner = UNKNOWN;
    const stop = skills.on("call", ({ result }) => {
      if (result.skill !== "step") inner = result;
    });
    const outer = await skills.call("step").finally(stop);
    return outer.ok ? outer : inner;
  };

const SURFACES = {
  job: ({ desk }) => asJob(desk),
  step: asStep,
  library:
    ({ scope }) =>
    (name, args) =>
      scope.call(name, args),
  REST:
    ({ desk }) =>
    async (name, args) =>
      (await desk.post(`/skills/${name}`, args)).body,
  batch:
    ({ desk }) =>
    async (skill, args) =>
      (await desk.post("/batch", { calls: [{ skill, args }] })).body.results[0],
  route: ({ desk }) => asking(desk, "/route"),
  chat: ({ desk }) => asking(desk, "/chat"),
  "MCP 2025": ({ desk }) => overMcp("1.x", desk),
  "MCP 2026": ({ desk }) => overMcp("2026", desk),
  "MCP stdio": ({ registry }) => overMcp("2026", ["--registry", registry, "--scope", "desk"]),
  CLI:
    ({ registry }) =>
    async (name, args) =>
      JSON.parse((await cli(["call", name, JSON.stringify(args ?? null), "--registry", registry])).stdout),
  "AI SDK": ({ scope }) => byName(new Map(Object.entries(toAiSdkTools(scope))), (tool, args) => tool.execute(args, {})),
  LangChain: ({ scope }) =>
    byName(
      new Map(toLangChainTools(scope).map((tool) => [tool.name, tool])),
      async (tool, args) => (await tool.invoke({ type: "tool_call", id: "1", args })).artifact,
    ),
};

test.each(Object.keys(SURFACES))("%s gives every case the same outcome", async (surface) => {
  const model = await scriptedModel(({ body: { messages } }) =>
    messages.at(-1).role === "tool" ? says("") : calls(toolCall(...JSON.parse(messages.at(-1).content))),
  );
  const served = await serve(project(manifest, files), { DESK: "desk-key", ...model.env });
  const call = await SURFACES[surface]({ ...served, desk: served.as("desk-key"), scope: served.skills.scope("desk") });
  // Nothing is hidden from the operator, who is the command line's caller and the author of steps.
  for (const [name, args, expected] of ["CLI", "step"].includes(surface) ? CASES : [...CASES, ...HIDDEN]) {
    const { ok, result, error } = await call(name, args);
    expect(ok ? result : error.code, `${name} ${JSON.stringify(args)}`).toEqual(expected);
    expect(error?.message.replace(`"${name}"`, "") ?? "").not.toMatch(/secret|covert/);
  }
  expect(JSON.stringify(model.requests.map(({ body }) => body.tools))).not.toContain("secret");
});

test("no listing shows a hidden skill", async () => {
  const desk = (await serve(project(manifest, files), { DESK: "desk-key" })).as("desk-key");
  for (const path of ["/skills", "/skills?q=secret+echo", "/tools?format=gemini", "/openapi.json"]) {
    const { text } = await desk.get(path);
    expect(text.includes("echo"), path).toBe(true);
    expect(/secret|covert/.test(text), path).toBe(false);
  }
});
