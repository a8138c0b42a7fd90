import { expect, test } from "vitest";
import { calls, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { open, project, skill } from "../support/project.ts";

const PLANNING = ["skill-dispatcher/registry/planning.json"];
const pay = skill("pay", { entry: "a.mjs" });
const desk = skill("desk", { agent: { instructions: "Help.", skills: ["pay"] } });
const offeredIn = ({ body }) => body.tools.filter((tool) => tool.function.name === "exit_plan_mode").length;

test.each([
  ["with no planning pack", [], {}],
  ["with skills that leave it out", PLANNING, { toolIds: ["pay"] }],
  ["for an agent that lacks it", [], { agent: "desk" }],
  ["with the pack", PLANNING, {}],
])("plan mode has a way out %s, which another replica can take", async (_, include, request) => {
  const model = await scriptedModel(
    calls(toolCall("exit_plan_mode", { plan: "付款" })),
    calls(toolCall("pay", {})),
    says("Paid"),
  );
  const place = project({ include, skills: [pay, desk] }, { "a.mjs": 'export const run = () => "paid";' });
  const first = await open(place, model.env);
  const { threadId, job } = await first.skills.chat({ message: "Pay", plan: true, ...request });
  await first.skills.close();
  const { skills } = await open(place, model.env);
  await skills.jobs.answer(job.id, "同意");
  const turn = await skills.chat({ threadId });
  expect(turn.calls.map(({ result }) => result.accepted ?? result)).toEqual([true, "paid"]);
  expect([turn.plan, offeredIn(model.requests[0])]).toEqual([undefined, 1]);
});

test("outside plan mode, the way out is neither offered nor callable", async () => {
  const model = await scriptedModel(calls(toolCall("exit_plan_mode", { plan: "x" })), says("Fine"));
  const { skills } = await open(project([pay], { "a.mjs": "" }), model.env);
  expect((await skills.chat("Hi")).calls[0].error.code).toBe("UNKNOWN_TOOL");
  expect([offeredIn(model.requests[0]), skills.get("exit_plan_mode")]).toEqual([0, undefined]);
});
