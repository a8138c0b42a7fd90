import { expect, test } from "vitest";
import { calls, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { listen } from "../support/events.ts";
import { eventually, object, open, serve } from "../support/project.ts";
import { CLIENTS, DOUBLE, KEYS, program, savedProject } from "./project.ts";

test("a model saves a skill, calls it in its next step, and again in a new thread after a restart", async () => {
  const model = await scriptedModel(
    calls(toolCall("save_skill", DOUBLE)),
    calls(toolCall("double", { n: 2 })),
    says("Kept"),
    calls(toolCall("double", { n: 21 })),
    says("Done"),
  );
  const place = savedProject();
  const first = await open(place, model.env);
  const saving = await first.skills.chat("Keep a way to double");
  expect(saving.calls.map(({ result }) => result)).toEqual([{ saved: "double", replaced: false }, 4]);
  await first.skills.close();

  const { skills } = await open(place, model.env);
  expect(skills.get("double").parameters).toEqual(DOUBLE.parameters);
  const later = await skills.chat("Double 21");
  expect(later.threadId).not.toBe(saving.threadId);
  expect(later.calls).toMatchObject([{ skill: "double", result: 42 }]);
  expect(model.requests[3].body.tools.map((tool) => tool.function.name)).toContain("double");
});

test("only its owner sees it, is told of it and can call it, and an admin can delete it", async () => {
  const service = await serve(savedProject({ clients: CLIENTS }), KEYS);
  const [ann, bob, admin] = [KEYS.ANN, KEYS.BOB, KEYS.SKILLS_API_KEY].map(service.as);
  const [toAnn, toBob] = [await listen(ann), await listen(bob)];
  await ann.call("save_skill", DOUBLE);
  expect((await ann.call("double", { n: 4 })).result).toBe(8);
  expect((await ann.call("double", { n: "x" })).error.code).toBe("INVALID_ARGS");
  for (const path of ["/skills", "/skills/double", "/skills?q=quantity", "/tools", "/openapi.json"]) {
    expect((await ann.get(path)).text).toContain(DOUBLE.description);
    for (const other of [bob, admin]) expect((await other.get(path)).text).not.toContain(DOUBLE.description);
  }
  for (const other of [bob, admin]) expect((await other.call("double", { n: 4 })).error.code).toBe("UNKNOWN_TOOL");
  expect((await bob.call("delete_skill", { name: "double" })).error.message).toContain("no skill named");
  expect((await ann.get("/saved")).status).toBe(403);

  const [{ id, ...listed }] = (await admin.get("/saved?of=ann")).body.skills;
  expect(listed).toMatchObject({ caller: "ann", ...DOUBLE });
  await admin.request("DELETE", `/saved/${id}`);
  expect(await ann.names()).not.toContain("double");
  await bob.call("save_skill", program("his", "return 1"));
  await eventually(() => expect(toBob.of("tools/change")).toEqual([{ added: ["his"], removed: [], changed: [] }]));
  expect(toAnn.of("tools/change")).toMatchObject([{ added: ["double"] }, { removed: ["double"] }]);
  expect((await admin.get("/metrics")).text).not.toContain("double");
});

test("a schema may have patterns and unions, and an error quotes only the saved code", async () => {
  const { skills } = await open(savedProject());
  const parameters = object({ sku: { anyOf: [{ type: "string", pattern: "^(a+)+$" }, { type: "null" }] } });
  await skills.call("save_skill", { ...DOUBLE, parameters, code: "return args.sku.length" });
  expect((await skills.call("double", { sku: "aa" })).result).toBe(2);
  expect((await skills.call("double", { sku: `${"a".repeat(60)}!` })).error.code).toBe("INVALID_ARGS");
  expect((await skills.call("double", { sku: null })).error.message).toContain("line 1 (return args.sku.length)");
});

test("saved skills that call each other do not wait for the sandbox's slots that they hold", async () => {
  const { skills } = await open(savedProject({ overrides: { run_code: { concurrency: 1 } } }));
  await skills.call("save_skill", DOUBLE);
  await skills.call("save_skill", {
    ...DOUBLE,
    name: "twice",
    code: "return skills.double({ n: await skills.double(args) })",
  });
  const results = await Promise.all([1, 2].map((n) => skills.call("twice", { n })));
  expect(results.map(({ result }) => result)).toEqual([4, 8]);
});

test("what does not compile, could stall the service or has a taken name is refused", async () => {
  const { skills } = await open(savedProject());
  const refusals = [
    [{ code: "return 1;\nreturn (" }, /line 2/],
    [{ code: "return /(/.test('')" }, /regular expression/],
    [{ parameters: object({ n: { type: "numeral" } }) }, /parameters/],
    [{ parameters: object({ n: { $ref: "#" } }) }, /"\$ref" is not allowed/],
    [{ parameters: object({ n: { pattern: "^(?=a)(a+)+$" } }) }, /no lookaround/],
    [{ parameters: object({ n: { pattern: "(" } }) }, /parameters/],
    [{ parameters: object({ n: { type: "string", format: "file" } }) }, /"format" must be/],
    [{ parameters: object({ n: { items: object({ a: { default: 1 } }) } }) }, /"default"/],
    [{ code: "1".repeat(20_001) }, /20000/],
    ...["echo", "repeat", "find_skills", "wait_for_job", "exit_plan_mode"].map((name) => [{ name }, /not available/]),
  ];
  for (const [fields, message] of refusals) {
    const { error } = await skills.call("save_skill", { ...DOUBLE, ...fields });
    expect(error).toMatchObject({ code: "SKILL_ERROR", message: expect.stringMatching(message) });
  }
  expect(await skills.saved.list()).toEqual({ skills: [] });
});
