import { expect, test } from "vitest";
import { calls, mockServer, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { mcpClient } from "../support/mcp.ts";
import { cli, object, open, project, serve, skill } from "../support/project.ts";

const files = { "a.mjs": "export const run = () => 'ran'" };
const record = (name, description, fields) => ({ name, description, entry: "a.mjs", ...fields });
const records = [
  record("publish", "把文章发布到微信公众号"),
  record("getWeatherForecast", "Says what the sky will do", {
    parameters: object({ unit: { enum: ["celsius"], description: "Scale of temperature" } }),
  }),
  record("mail", "Sends messages", { tags: ["inbox"], examples: [{ request: "write to my landlord", args: {} }] }),
];
const filler = Array.from({ length: 30 }, (_, index) => skill(`filler_${index}`, { entry: "a.mjs" }));
const names = (skills) => skills.map(({ name }) => name);

test("every field is searched, in English and Chinese, and a reload is followed", async () => {
  const { get, skills, save, registry } = await serve(project(records, files));
  const top = async (query) => names((await get(`/skills?q=${encodeURIComponent(query)}`)).body.skills);
  for (const query of ["公众号", "帮我发一篇文章", "文", `${"废话。".repeat(2000)}公众号`])
    expect(await top(query)).toEqual(["publish"]);
  for (const query of ["forecasts", "ＣＥＬＳＩＵＳ", "Could you please tell me the temperature?"])
    expect(await top(query)).toEqual(["getWeatherForecast"]);
  for (const query of ["sending a message", "inbox", "landlord"]) expect(await top(query)).toEqual(["mail"]);
  expect(await top("the zebra")).toEqual([]);
  save([record("zoo", "Feeds zebras"), ...records]);
  await skills.reload();
  expect(await top("the zebra")).toEqual(["zoo"]);
  expect((await cli(["list", "--search", "zebra", "--registry", registry])).stdout).toBe("zoo  Feeds zebras\n");
});

test("vectors find what keywords miss, are embedded once, and may fail", async () => {
  const embed = (text) => [Number(/sky|umbrella/.test(text)), 0.1];
  const endpoint = await mockServer(({ body }) => ({
    data: body.input.map((text, index) => ({ index, embedding: embed(text) })).reverse(),
  }));
  const env = {
    LLM_BASE_URL: "http://127.0.0.1:1",
    LLM_API_KEY: "chat-key",
    LLM_EMBEDDING_BASE_URL: endpoint.url,
    LLM_EMBEDDING_MODEL: "m",
  };
  const place = project(records, files);
  expect(await (await open(place, env)).skills.search("umbrella", { limit: 1 })).toMatchObject({
    ranking: "hybrid",
    skills: [{ name: "getWeatherForecast" }],
  });
  place.save([...records.slice(1), record("publish", "Changed")]);
  const { skills } = await open(place, env);
  await skills.search("umbrella");
  expect(endpoint.requests.map(({ body }) => body.input.length).sort()).toEqual([1, 1, 1, 4]);
  expect(endpoint.requests[0].headers.authorization).toBeUndefined();
  await endpoint.close();
  expect(await skills.search("inbox")).toMatchObject({
    ranking: "keywords",
    skills: [{ name: "mail" }],
    warning: expect.stringContaining("LLM_EMBEDDING_BASE_URL"),
  });
});

test("past 20 skills the model gets the best 20, and can find more", async () => {
  const model = await scriptedModel(
    says("routed"),
    calls(toolCall("find_skills", { query: "forecast" })),
    calls(toolCall("getWeatherForecast", {})),
    says("Sunny"),
  );
  const { post } = await serve(project([...filler, ...records], files), model.env);
  await post("/route", { message: "发布到公众号" });
  const { body } = await post("/chat", { message: "发布到公众号" });
  expect(body.calls).toMatchObject([{ result: [{ name: "getWeatherForecast" }] }, { result: "ran" }]);
  const offered = model.requests.map((request) => names(request.body.tools.map((tool) => tool.function)));
  expect(offered.map((list) => [list.length, list[0], list.at(-1)]).slice(0, 2)).toEqual([
    [21, "publish", "find_skills"],
    [21, "publish", "find_skills"],
  ]);
  expect(offered[2].slice(-2)).toEqual(["getWeatherForecast", "find_skills"]);
});

test("MCP's search mode lists two tools that reach all the others", async () => {
  const { list, call } = await mcpClient("1.x", ["--search", "--registry", project(records, files).registry]);
  expect(names(await list())).toEqual(["find_skills", "call_skill"]);
  expect((await call("find_skills", { query: "weather" })).structuredContent.tools).toMatchObject([
    { name: "getWeatherForecast", parameters: { type: "object" } },
  ]);
  expect((await call("call_skill", { name: "getWeatherForecast", args: '{"unit":"Celsius"}' })).content[0].text).toBe(
    "ran",
  );
  for (const args of [{}, { name: "nope" }]) expect((await call("call_skill", args)).isError).toBe(true);
});

test("other work continues while a large index is built", async () => {
  const many = Array.from({ length: 10_000 }, (_, index) => record(`skill_${index}`, `Does task ${index} of many`));
  const { skills } = await open(project(many, files));
  const small = skills.scope();
  small.restrict({ allow: ["skill_1"] });
  await small.search("task");
  const search = skills.search("task 77");
  expect(await Promise.race([search, new Promise((done) => setImmediate(done, "other work"))])).toBe("other work");
  expect((await search).skills[0].name).toBe("skill_77");
});
