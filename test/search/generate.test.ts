import { expect, test } from "vitest";
import { says, scriptedModel } from "../support/endpoints.ts";
import { cli, open, project, skill } from "../support/project.ts";

const FILES = { "a.mjs": "export const run = () => 1" };
const records = (rain = "Get the forecast") => [
  skill("forecast", { description: rain, entry: "a.mjs" }),
  skill("refund", { description: "Refund an order", entry: "a.mjs", config: "private-config" }),
  skill("hidden", { entry: "a.mjs", internal: true }),
];
const WRITTEN = {
  "forecast Chinese": ["明天会下雨吗", "要带伞吗"],
  "refund Chinese": ["把钱退给我"],
  "forecast English": ["Do I need an umbrella?"],
  "refund English": ["I want my money back"],
};

function writer({ body: { messages } }) {
  const [[, language], [, name]] = [/them in (\w+)/.exec(messages[0].content), /Tool: (\w+)/.exec(messages[1].content)];
  const requests = messages[1].content.includes("storms") ? ["台风来了吗"] : WRITTEN[`${name} ${language}`];
  return says(`\`\`\`json\n${JSON.stringify({ requests })}\n\`\`\``);
}

async function teaching(...steps) {
  const model = await scriptedModel(...steps);
  const opened = await open(project(records(), FILES), model.env);
  const { feedback } = opened.skills;
  const stored = async (filter) => (await feedback.list(filter)).map(({ request }) => request);
  return { ...opened, model, feedback, stored };
}

test("the command writes requests in each language, says what it spent, and its output can be added elsewhere", async () => {
  const model = await scriptedModel(writer);
  const [here, there] = [project(records(), FILES), project(records(), FILES)];
  const run = (place, ...args) => cli(args, { cwd: place.root, env: model.env });
  const { code, stdout, stderr } = await run(here, "feedback", "generate", "--language", "zh,en", "--concurrency", "1");
  expect([code, stdout.trim()]).toEqual([
    0,
    "Added 5 model-written requests (4 written, 0 unchanged, 0 failed, 0 not tried), for 40000 input and 20 output tokens.",
  ]);
  expect(stderr).toContain("4/4 refund (English)");
  expect(JSON.stringify(model.requests)).not.toMatch(/private-config|hidden/);

  there.write("written.jsonl", (await run(here, "feedback", "list", "--source", "model")).stdout);
  await run(there, "feedback", "add", "written.jsonl");
  const { skills } = await open(there, model.env);
  expect((await skills.search("今天下雨吗")).skills[0].name).toBe("forecast");
  expect(await skills.feedback.generate({ languages: ["chinese", "English"] })).toMatchObject({
    written: 0,
    unchanged: 4,
  });
});

test("only a skill whose wording has changed is written again, and its old requests go", async () => {
  const { feedback, stored, save, skills, model } = await teaching(writer);
  await feedback.add([{ request: "要带伞吗", skill: "forecast" }]);
  await feedback.generate({ languages: ["zh"] });
  const exported = await feedback.list({ source: "model" });
  save(records("Warn of storms"));
  await skills.reload();
  expect(await feedback.generate({ languages: ["zh"] })).toMatchObject({ written: 1, unchanged: 1, added: 1 });
  expect(await feedback.add(exported)).toEqual({ added: 0, dropped: 0 });
  expect(await stored({ source: "model" })).toEqual(["台风来了吗", "把钱退给我"]);
  expect(await stored({ source: "admin" })).toEqual(["要带伞吗"]);
  expect(model.requests).toHaveLength(3);
});

test("model-written requests never displace a person's, and give way to them", async () => {
  const { feedback, stored } = await teaching(writer);
  const byPeople = (from, count) =>
    Array.from({ length: count }, (_, index) => ({ request: `r${from + index}`, skill: "forecast" }));
  await feedback.add(byPeople(0, 199));
  await feedback.generate({ languages: ["zh"], skill: "forecast" });
  expect([(await stored({ source: "admin" })).length, await stored({ source: "model" })]).toEqual([199, ["要带伞吗"]]);
  await feedback.add(byPeople(199, 1));
  expect([(await stored({ source: "admin" })).length, await stored({ source: "model" })]).toEqual([200, []]);
  expect(await feedback.generate({ languages: ["zh"], skill: "forecast" })).toMatchObject({ written: 0 });
});

test("a run that is stopped keeps what it has written, and the next goes on", async () => {
  const { feedback, stored } = await teaching(writer);
  const stop = new AbortController();
  const options = { languages: ["zh"], concurrency: 1 };
  const stopped = await feedback.generate({ ...options, signal: stop.signal, onProgress: () => stop.abort() });
  expect([stopped.written, stopped.remaining, (await stored()).length]).toEqual([1, 1, 2]);
  expect(await feedback.generate(options)).toMatchObject({ written: 1, unchanged: 1, remaining: 0 });
});

test.each([
  says("I cannot help with that."),
  says('{"requests":["…",7]}'),
  { ...says('{"requests":["Rain?"]}'), finish_reason: "length" },
])("the reply %j is a failure of that skill, and nothing of it is stored", async (reply) => {
  const { feedback, stored } = await teaching(reply, writer);
  const result = await feedback.generate({ languages: ["zh"], concurrency: 1 });
  expect(result).toMatchObject({ written: 1, failed: [{ skill: "forecast", language: "Chinese" }] });
  expect(await stored()).toEqual(["把钱退给我"]);
});

test("it gives up on an endpoint that keeps failing, and is for admins", async () => {
  const { feedback } = await teaching((_, response) => response.writeHead(401).end("{}"));
  const result = await feedback.generate({ languages: ["zh", "en", "ja", "de"], concurrency: 1 });
  expect([result.failed.length, result.remaining]).toEqual([5, 3]);
  await expect(feedback.generate({ caller: { name: "mei" } })).rejects.toMatchObject({ code: "FORBIDDEN" });
});
