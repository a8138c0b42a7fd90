import { expect, test } from "vitest";
import { calls, mockServer, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { cli, object, project, STARTER, serve, serveStarter, skill } from "../support/project.ts";

const usd = { amount: 200, from_currency: "USD", to_currency: "CNY" };
const routed = async (model, request = {}, env = {}) =>
  (await serveStarter({ ...model.env, ...env })).post("/route", { message: "帮我把 200 美元换成人民币", ...request });

test("the model picks and fills a skill, which runs here", async () => {
  const model = await scriptedModel({
    ...calls(toolCall("currency_convert", { ...usd, amount: "200" })),
    finish_reason: "stop",
  });
  const { body } = await routed(model, {}, { LLM_EXTRA_BODY: '{"temperature":0}' });
  expect(body).toMatchObject({
    text: "",
    calls: [
      { ok: true, skill: "currency_convert", args: usd, result: { result: 1430 }, repairs: [{ path: "/amount" }] },
    ],
  });
  const [request] = model.requests;
  expect(request.url).toBe("/v1/chat/completions");
  expect(request.headers.authorization).toEqual(`Bearer ${model.env.LLM_API_KEY}`);
  expect(Object.keys(request.body)).toEqual(["model", "messages", "tools", "temperature"]);
});

test("execute: false only proposes, and no fitting skill is an ordinary answer", async () => {
  const model = await scriptedModel(calls(toolCall("currency_convert", usd)), {
    ...says("No such tool."),
    finish_reason: "tool_calls",
  });
  expect((await routed(model, { execute: false })).body.calls).toEqual([{ skill: "currency_convert", args: usd }]);
  expect(await routed(model)).toMatchObject({ status: 200, body: { calls: [], text: "No such tool." } });
});

test("invalid arguments are sent back to the model once, and a valid call beside them runs once", async () => {
  const [good, bad] = [toolCall("text_stats", { text: "a" }), toolCall("currency_convert", { ...usd, amount: -1 })];
  const model = await scriptedModel(
    { ...calls(good, bad), reasoning_content: "hmm" },
    calls(good, toolCall("currency_convert", usd)),
  );
  expect((await routed(model)).body.calls.map(({ skill, ok }) => [skill, ok])).toEqual([
    ["text_stats", true],
    ["currency_convert", true],
  ]);
  expect(model.requests[1].body.messages.slice(2)).toMatchObject([
    { role: "assistant", content: "", reasoning_content: "hmm" },
    { role: "tool", tool_call_id: good.id },
    { role: "tool", tool_call_id: bad.id, content: expect.stringContaining("expected a number >= 0, got -1") },
  ]);
  const stubborn = await scriptedModel(calls(toolCall("currency_convert", "{oops")));
  expect((await routed(stubborn)).body.calls).toMatchObject([{ ok: false, error: { code: "INVALID_ARGS" } }]);
  expect(stubborn.requests).toHaveLength(2);
});

test("the model gets schemas that providers accept, and no broken one", async () => {
  const model = await scriptedModel(says("ok"));
  const union = {
    anyOf: [object({ list: { type: "array" } }, ["list"]), object({ box: { $ref: "#/$defs/box" } })],
    $defs: { box: { type: "object" } },
  };
  const records = [
    skill("union", { entry: "x.mjs", parameters: union }),
    skill("broken", { entry: "x.mjs", parameters: { properties: 1 } }),
  ];
  await (await serve(project(records), model.env)).post("/route", { message: "hi" });
  expect(model.requests[0].body.tools.map((tool) => tool.function.parameters)).toEqual([
    { type: "object", properties: { list: { type: "array", items: {} }, box: { type: "object", properties: {} } } },
  ]);
});

const failing =
  (status, body, type = "application/json") =>
  (_, response) =>
    response.writeHead(status, { "content-type": type }).end(body);
test.each([
  [
    failing(401, '{"error":{"message":"Incorrect key sk-test-01****"}}'),
    /^The model endpoint refused the key \(HTTP 401\). Check LLM_API_KEY.$/,
  ],
  [failing(404, "Not Found", "text/plain"), /dropping \/v1 from LLM_BASE_URL/],
  [failing(404, '{"error":{"message":"The model does not exist"}}'), /does not have the model "scripted"/],
  [failing(400, '{"error":{"message":"Failed to parse input at pos 22"}}'), /its own server could not read/],
  [failing(200, '{"choices":[]}'), /no choices/],
  [
    failing(200, '{"error":{"message":"no credit for sk-test-0123456789abcdef"}}'),
    /an error: no credit for \[redacted\]/,
  ],
  [failing(200, "<html>", "text/html"), /web page/],
  [() => undefined, /did not answer within 1500 ms/],
])("a failing endpoint gets its own message: %#", async (answer, message) => {
  const { status, body } = await routed(await scriptedModel(answer), {}, { LLM_TIMEOUT_MS: "1500" });
  expect(status).toBe(502);
  expect(body.error.code).toBe("LLM_ERROR");
  expect(body.error.message).toMatch(message);
});

test("an unreachable host says so", async () => {
  const model = await scriptedModel(says("never"));
  await model.close();
  expect((await routed(model)).body.error.message).toMatch(/Cannot reach .*ECONNREFUSED/);
});

test("one group's credentials never go to another group's URL", async () => {
  const { url, requests } = await mockServer(() => ({ choices: [{ message: says("hi") }] }));
  const others = {
    OPENAI_API_KEY: "sk-other",
    OPENAI_ORG_ID: "org-other",
    OPENAI_CUSTOM_HEADERS: "x-secret: other",
    SKILLS_DATA_DIR: project().root,
  };
  const { stdout } = await cli(["route", "hi", "--json", "--registry", STARTER], {
    env: { LLM_BASE_URL: url, LLM_MODEL: "local", ...others },
  });
  expect(JSON.parse(stdout)).toEqual({ calls: [], text: "hi" });
  expect(JSON.stringify(requests[0].headers)).not.toMatch(/other|authorization/);
  await routed({ env: { TAOTOKEN_BASE_URL: url, TAOTOKEN_API_KEY: "tao" } });
  expect(requests[1].body.model).toBe("gpt-4o-mini");
  expect(requests[1].headers.authorization).toBe("Bearer tao");
});

test.each(["/route", "/chat", "/skills/pipeline"])(
  "%s overlaps read-only calls, but not one that reaches a skill with side effects",
  async (path) => {
    const source = `let running = 0;
      export async function run() { const beside = running++; await new Promise((done) => setTimeout(done, 100)); running--; return beside; }`;
    const order = ["read", "read", "front", "front"];
    const place = project(
      [
        skill("read", { entry: "a.mjs", readOnly: true }),
        skill("write", { entry: "a.mjs" }),
        skill("front", { entry: "a.mjs", readOnly: true, uses: ["write"] }),
        skill("pipeline", {
          steps: order.map((name, index) => ({ id: `s${index}`, skill: name })),
          result: order.map((_, index) => `{{steps.s${index}}}`),
        }),
      ],
      { "a.mjs": source },
    );
    const model = await scriptedModel(
      calls(...order.map((name, index) => toolCall(name, {}, `c${index}`))),
      says("Done"),
    );
    const { body } = await (await serve(place, model.env)).post(path, path.includes("skills") ? {} : { message: "Go" });
    expect(body.result ?? body.calls.map(({ result }) => result)).toEqual([0, 1, 0, 0]);
  },
);
