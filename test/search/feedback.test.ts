import { describe, expect, test } from "vitest";
import { calls, mockServer, scriptedModel, toolCall } from "../support/endpoints.ts";
import { cli, object, open, serve, skill } from "../support/project.ts";
import { feedbackSuite, found, records, shopProject } from "./feedback-suite.ts";

feedbackSuite(() => ({}));

const numbered = (count, skill = "refund") =>
  Array.from({ length: count }, (_, index) => ({ request: `request ${index}`, skill }));

test("only admins store or read requests, and no listing has them", async () => {
  const served = await serve(shopProject({ clients: [{ name: "desk", keyEnv: "DESK" }] }), {
    DESK: "desk-key",
    SKILLS_API_KEY: "admin-key",
  });
  const examples = [{ request: "my zebra is lost", skill: "track" }];
  await served.as("admin-key").post("/feedback", { examples });
  const desk = served.as("desk-key");
  for (const [method, body] of [["POST", { examples }], ["GET"], ["DELETE"]])
    expect((await desk.request(method, "/feedback?skill=track", body)).status).toBe(403);
  await expect(served.skills.feedback.list({ caller: { name: "desk" } })).rejects.toMatchObject({ code: "FORBIDDEN" });
  expect(await found(desk, "lost")).toEqual(["track"]);
  for (const path of ["/skills?q=lost", "/skills/track", "/openapi.json"])
    expect((await desk.get(path)).text).not.toContain("zebra");
});

test("one bad example stores none, and a repeat is stored once", async () => {
  const { feedback } = (await open(shopProject())).skills;
  await expect(feedback.add([...numbered(1), { request: "x", skill: "refnd" }])).rejects.toThrow(
    /Did you mean "refund"/,
  );
  await expect(feedback.add([...numbered(1), { request: " ", skill: "refund" }])).rejects.toThrow(
    "/examples/1/request",
  );
  expect(await feedback.list()).toEqual([]);
  expect(await feedback.add([...numbered(2), ...numbered(2)])).toEqual({ added: 2, dropped: 0 });
  await expect(feedback.remove({})).rejects.toThrow(/Say which/);
});

test("a skill keeps its latest 200, which come in pages", async () => {
  const served = await serve(shopProject());
  expect(await served.skills.feedback.add(numbered(205))).toEqual({ added: 205, dropped: 5 });
  const first = (await served.get("/feedback?limit=150")).body;
  const second = (await served.get(`/feedback?cursor=${first.nextCursor}`)).body;
  expect([...first.examples, ...second.examples]).toMatchObject(numbered(205).slice(5));
  expect(second.nextCursor).toBe(undefined);
});

test("every example and known request has a vector, and a new one embeds one text", async () => {
  const embedding = (text) => [Number(/parcel|包裹/.test(text)), Number(/money|退钱/.test(text)), 0.1];
  const endpoint = await mockServer(({ body }) => ({
    data: body.input.map((text, index) => ({ index, embedding: embedding(text) })),
  }));
  const examples = ["long ".repeat(200), "my money back"].map((request) => ({ request, args: {} }));
  const place = shopProject({ skills: [skill("other", { entry: "a.mjs" }), { ...records[0], examples }] });
  const served = await serve(place, { LLM_EMBEDDING_MODEL: "e", LLM_EMBEDDING_BASE_URL: endpoint.url });
  expect((await found(served, "退钱"))[0]).toBe("refund");
  const before = endpoint.requests.length;
  await served.skills.feedback.add([{ request: "a parcel", skill: "refund" }]);
  expect((await found(served, "包裹"))[0]).toBe("refund");
  expect(
    endpoint.requests
      .slice(before)
      .flatMap(({ body }) => body.input)
      .sort(),
  ).toEqual(["a parcel", "包裹"]);
});

describe("learning from routed calls", () => {
  const pin = skill("unlock", { entry: "a.mjs", parameters: object({ pin: { type: "string", writeOnly: true } }) });
  async function routing(env) {
    const model = await scriptedModel(({ body }) =>
      calls(
        ...body.messages[1].content
          .split(" ")[0]
          .split("+")
          .map((name) => toolCall(name, {})),
      ),
    );
    return (
      await open(shopProject({ skills: [...records, pin, skill("broken", { entry: "no.mjs" })] }), {
        ...model.env,
        ...env,
      })
    ).skills;
  }

  test("is off by default", async () => {
    const skills = await routing();
    expect((await skills.route("refund me")).calls[0].ok).toBe(true);
    expect(await skills.feedback.list()).toEqual([]);
  });

  test("keeps only requests whose call ran and succeeded, and no private value or secret", async () => {
    const skills = await routing({ SKILLS_LEARN_ROUTES: "true" });
    for (const message of ["refund with sk-test-0123456789abcdef", "broken one", "unlock+track with 1234"])
      await skills.route(message);
    await skills.route({ message: "track it", execute: false });
    expect(await skills.feedback.list()).toMatchObject([
      { request: "refund with [redacted]", skill: "refund", source: "route" },
    ]);
  });

  test("never pushes out an admin's request", async () => {
    const skills = await routing({ SKILLS_LEARN_ROUTES: "true" });
    await skills.feedback.add(numbered(200));
    await skills.route("refund me");
    expect(await skills.feedback.list()).toMatchObject(numbered(200));
  });
});

describe("eval", () => {
  const lines = [
    { request: "refund my order", skill: "refund" },
    { request: "track my order's parcel", skill: "repay" },
    { request: "快递到哪了", skill: "track" },
    { request: "parcel", skill: "track" },
  ];
  function evaluate(args, text = lines.map((line) => JSON.stringify(line)).join("\r\n"), env = {}) {
    const place = shopProject();
    place.write("路由.jsonl", `\ufeff${text}\r\n\r\n`);
    return cli(["eval", "路由.jsonl", ...args], { cwd: place.root, env });
  }

  test("reports recall and the misses", async () => {
    expect(await evaluate(["--min", "75"])).toMatchObject({
      code: 0,
      stdout: `miss  refund is number 2, after track: "track my order's parcel"
miss  track is not in the best 5: "快递到哪了"
4 requests: recall at 1 50.0%, recall at 5 75.0%\n`,
    });
  });

  test.each([
    [["--min", "76"], 1],
    [["--min-first", "51"], 1],
    [["--min", "0.9"], 2],
  ])("%j exits with %i", async (args, code) => expect((await evaluate(args)).code).toBe(code));

  test("has the model pick", async () => {
    const model = await scriptedModel(calls(toolCall("track", {})));
    const { code, stdout } = await evaluate(["--min-pick", "60", "--json"], undefined, model.env);
    expect({ code, ...JSON.parse(stdout) }).toMatchObject({ code: 1, ok: false, picked: 50 });
  });

  test.each([
    ['\n{"query":"a","tool":"track"}', /路由.jsonl:2: This lacks a request/],
    ['{"request":"a","skill":"trak"}', /:1: There is no skill named "trak". Did you mean/],
    ["", /has no requests/],
  ])("refuses %j", async (text, message) =>
    expect(await evaluate([], text)).toMatchObject({ code: 1, stderr: expect.stringMatching(message) }),
  );
});
