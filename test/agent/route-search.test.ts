import { expect, test } from "vitest";
import { calls, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { object, project, serve, skill } from "../support/project.ts";

const REQUEST = "明天上海会下雨吗";
const FORECAST = skill("forecast", {
  description: "Get the weather forecast for a city",
  entry: "a.mjs",
  parameters: object({ city: { type: "string" } }, ["city"]),
});
const fillers = (count, description = (index) => `Read the ledger of branch ${index}`) =>
  Array.from({ length: count }, (_, index) => skill(`s${index}`, { description: description(index), entry: "a.mjs" }));
const search = (query, id) => toolCall("find_skills", { query }, id);
const forecast = (args = { city: "上海" }) => toolCall("forecast", args);

async function routerWith(steps, { skills = [...fillers(30), FORECAST], env, ...manifest } = {}) {
  const model = await scriptedModel(...steps);
  const place = project({ skills, ...manifest }, { "a.mjs": "export const run = (args) => args" });
  const served = await serve(place, { ...model.env, ...env });
  return {
    ...served,
    route: async (request) => (await served.post("/route", { message: REQUEST, ...request })).body,
    bodies: () => model.requests.map(({ body }) => body),
    offered: () => model.requests.map(({ body }) => body.tools.map((tool) => tool.function.name)),
  };
}

test("a Chinese request reaches an English skill among 1,000, and the search is not among the calls", async () => {
  const router = await routerWith([calls(search("weather forecast")), calls(forecast())], {
    skills: [...fillers(999), FORECAST],
  });
  expect(await router.route()).toMatchObject({ calls: [{ ok: true, skill: "forecast", result: { city: "上海" } }] });
  expect(router.offered().map((names) => names.includes("forecast"))).toEqual([false, true]);
  expect(router.bodies()[0].tools.at(-1).function.description).toContain("described in English");
});

test("a request whose first shortlist was right costs one reply", async () => {
  const router = await routerWith([calls(forecast())]);
  expect((await router.route({ message: "weather in 上海" })).calls).toMatchObject([{ ok: true }]);
  expect(router.bodies()).toHaveLength(1);
});

test("a call beside a search runs once, and a found skill's arguments may still be corrected", async () => {
  const ledger = toolCall("s1", {});
  const router = await routerWith([calls(ledger, search("weather")), calls(ledger, forecast({})), calls(forecast())]);
  expect((await router.route()).calls.map(({ skill, ok }) => [skill, ok])).toEqual([
    ["s1", true],
    ["forecast", true],
  ]);
});

test("execute: false still searches, and runs nothing else", async () => {
  const router = await routerWith([calls(search("weather")), calls(forecast())]);
  expect((await router.route({ execute: false })).calls).toEqual([{ skill: "forecast", args: { city: "上海" } }]);
});

test("a model that only searches is stopped after three searches", async () => {
  const router = await routerWith([calls(search("x", "a"), search("y", "b"))]);
  expect(await router.route()).toEqual({ calls: [], text: "", stopReason: "max_steps" });
  expect(router.offered().map((names) => names.includes("find_skills"))).toEqual([true, true, false]);
  expect(router.bodies()[2].messages.at(-1).content).toBe("There are no searches left.");
});

test("a search finds nothing that toolIds leave out", async () => {
  const router = await routerWith([calls(search("weather")), says("没有")]);
  expect(await router.route({ toolIds: fillers(25).map(({ name }) => name) })).toEqual({ calls: [], text: "没有" });
  expect(JSON.stringify(router.bodies())).not.toContain("forecast");
});

test("a skill named find_skills stays a skill", async () => {
  const own = skill("find_skills", { entry: "a.mjs", parameters: { type: "object" } });
  const router = await routerWith([calls(search("x"))], { skills: [own, ...fillers(30)] });
  expect((await router.route()).calls).toMatchObject([{ skill: "find_skills", result: { query: "x" } }]);
  expect(router.offered()[0].at(-1)).toBe("find_skills_");
});

test.each([
  ["forecast", ['{"city":"上海"}'], { calls: [{ ok: true, skill: "forecast" }] }],
  ["none", ["没有"], { calls: [], text: "没有" }],
])("JSON mode searches once after none fits, and then picks %s", async (name, rest, expected) => {
  const replies = ['{"name":"none"}', '{"query":"weather"}', JSON.stringify({ name }), ...rest];
  const router = await routerWith(replies.map(says), { env: { LLM_TOOL_MODE: "json" } });
  expect(await router.route()).toMatchObject(expected);
  const prompts = router.bodies().map(({ messages }) => JSON.stringify(messages));
  expect(prompts).toHaveLength(4);
  expect(prompts[1]).toContain("search in English");
  expect(prompts[2]).toContain("A search suggests forecast");
});

test.each([
  ["Chinese", () => "查询 CRM 中的客户"],
  ["Japanese", () => "注文を検索する"],
  ["German", () => "Liest die Bestellung und gibt sie mit dem Preis für den Kunden aus"],
  ["English or Chinese", (index) => (index % 4 ? "List orders" : "查询订单")],
  ["English", (index) => (index ? "Deploy la de en service" : "查询订单")],
])("the model is told that the catalog is in %s", async (language, description) => {
  const router = await routerWith([says("No")], { skills: fillers(30, description) });
  await router.route();
  expect(router.bodies()[0].tools.at(-1).function.description).toContain(`described in ${language},`);
});
