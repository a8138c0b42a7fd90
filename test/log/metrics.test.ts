import { expect, test } from "vitest";
import { says, scriptedModel } from "../support/endpoints.ts";
import { project, serve, skill } from "../support/project.ts";

test("metrics count calls, reloads and tokens, under labels that no caller chose", async () => {
  const { skills, call, get, post } = await serve(project([]), (await scriptedModel(says("hi"))).env);
  skills.register(skill("a", { version: "1.0.0", run: () => 1 }));
  await Promise.all([
    call("a"),
    call("a", { x: 1 }),
    call("evil1"),
    call("a@evil2"),
    post("/route", { message: "hi" }),
    skills.reload(),
  ]);
  const { text } = await get("/metrics");
  expect(text.split("\n")).toEqual(
    expect.arrayContaining([
      'skills_calls_total{skill="a",version="1.0.0",outcome="ok"} 1',
      'skills_calls_total{skill="a",version="1.0.0",outcome="INVALID_ARGS"} 1',
      'skills_calls_total{skill="(unknown)",version="",outcome="UNKNOWN_TOOL"} 2',
      'skills_call_duration_seconds_bucket{skill="a",version="1.0.0",le="+Inf"} 2',
      "skills_calls_in_flight 0",
      'skills_reloads_total{outcome="ok"} 1',
      'skills_model_tokens_total{kind="input"} 10000',
    ]),
  );
  expect(text).not.toContain("evil");
});
