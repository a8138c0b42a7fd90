import { expect } from "vitest";
import { object, serve, skill } from "../support/project.ts";
import { withPacks } from "./pack-project.ts";

export async function shop(env = {}, config = {}) {
  const served = await serve(withPacks(["code"], { overrides: { run_code: { config } } }), env);
  const effects = [];
  const parameters = object({ n: { type: "integer", description: "数量" } }, ["n"]);
  const effect = (name, more) => skill(name, { parameters, run: ({ n }) => effects.push(`${name} ${n}`), ...more });
  const returns = {
    type: "array",
    items: { $ref: "#/$defs/row" },
    $defs: { row: object({ n: { type: "integer" } }, ["n"]) },
  };
  served.skills.register(
    skill("rows", {
      parameters,
      returns,
      readOnly: true,
      run: ({ n }) => Array.from({ length: n }, (_, n) => ({ n })),
    }),
  );
  served.skills.register(effect("mail"));
  served.skills.register(effect("refund", { approval: true }));
  return { ...served, effects, run: (code) => served.call("run_code", { code }) };
}

export async function expectToFailAlone(name, code, message) {
  const { run } = await shop({}, { cpuMs: /computed/.test(message.source) ? 1500 : 20_000, maxCalls: 50 });
  const [hostile, healthy] = await Promise.all([run(code), run("return (await skills.rows({ n: 2 })).length")]);
  expect(hostile.error, name).toMatchObject({ code: "SKILL_ERROR", message: expect.stringMatching(message) });
  expect(healthy.result.result).toBe(2);
  expect((await run("return 1")).result.result).toBe(1);
}
