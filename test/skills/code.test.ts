import { transform } from "esbuild";
import { expect, test } from "vitest";
import { says, scriptedModel } from "../support/endpoints.ts";
import { mcpClient, textOf } from "../support/mcp.ts";
import { eventually } from "../support/project.ts";
import { expectToFailAlone, shop } from "./code-shop.ts";
import { step } from "./pack-project.ts";

test("code calls skills in loops and in parallel, each logged with its parent", async () => {
  const { run, callLog } = await shop();
  const { result, callId } = await run(`interface Row { n: number }
    const pages: Row[][] = await Promise.all([3, 1000].map((n) => skills.rows({ n })));
    for (const page of pages) console.log("行", page.length);
    return new Map([["total", pages.flat().reduce((sum, { n }) => sum + n, 0)]]);`);
  expect(result).toEqual({ result: { total: 499_503 }, logs: "行 3\n行 1000", calls: 2 });
  await eventually(() => expect(callLog().filter(({ parentId }) => parentId === callId)).toHaveLength(2));
});

test.each([
  ["type A = 1;\n\nconst a: any = null;\nreturn a.b;", /line 4 \(return a.b;\): TypeError/],
  ["await skills.mail({ n: 1 });\nawait skills.rows({ n: 'x' });", /line 2 .*INVALID_ARGS.*\n.*mail ×1/],
  ["const a = 1;\nconst = 2;", /Syntax error at line 2/],
  ['import fs from "node:fs";', /no imports/],
  ["await new Promise(() => {});", /nothing will settle/],
  ["return { rows: skills.rows({ n: 1 }) };", /Await it first/],
  ["return 0 / 0;", /NaN cannot be passed on/],
  ["await skills.run_code({ code: '' });", /UNKNOWN_TOOL/],
])("the error of %j says what is wrong", async (code, message) => {
  expect((await (await shop()).run(code)).error.message).toMatch(message);
});

test("work that follows a call which is not awaited is done too, and the result says so", async () => {
  const { run, effects } = await shop();
  const { result } = await run(
    "[1, 2].forEach(async (n) => { await skills.rows({ n }); await skills.mail({ n }); }); console.log({ a: 0 / 0 });",
  );
  expect(effects.sort()).toEqual(["mail 1", "mail 2"]);
  expect(result).toMatchObject({ calls: 4, logs: '{"a":"NaN"}', note: expect.stringContaining("without awaiting") });
});

test("a call that is not awaited is still made, and its failure is reported", async () => {
  const { run, effects } = await shop();
  expect((await run("skills.mail({ n: 1 }); skills.mail({}); return 1;")).result.failed_calls).toBe(
    "mail (INVALID_ARGS) ×1",
  );
  expect(effects).toEqual(["mail 1"]);
});

test("code sees only its caller's skills", async () => {
  const { skills, effects } = await shop();
  const scope = skills.scope();
  scope.restrict({ deny: ["mail"] });
  expect((await scope.call("run_code", { code: "await skills.mail({ n: 1 })" })).error.message).toContain(
    "UNKNOWN_TOOL",
  );
  expect((await scope.call("skill_types", {})).result).not.toContain("mail");
  expect(effects).toEqual([]);
});

const REFUNDS = `await skills.mail({ n: 1 });
  try { await Promise.all([skills.refund({ n: 2 }), skills.refund({ n: 3 }), skills.mail({ n: 4 })]); } catch {}
  await skills.mail({ n: 5 });`;

test("no code gets past a call that needs approval, and nothing is repeated once it is given", async () => {
  const model = await scriptedModel(step("run_code", { code: REFUNDS }), says("Done"));
  const { post, effects, skills } = await shop(model.env);
  const { job, threadId, stopReason } = (await post("/chat", { message: "go" })).body;
  expect({ stopReason, effects }).toEqual({ stopReason: "awaiting_approval", effects: ["mail 1"] });
  expect(await skills.jobs.list()).toMatchObject([{ skill: "refund", args: { n: 2 } }]);
  await post(`/jobs/${job.id}/approve`);
  await post("/chat", { threadId });
  expect(effects).toEqual(["mail 1", "refund 2"]);
  expect(model.requests[1].body.messages.at(-1).content).toMatch(
    /since given: 2\n.*not be made again:\n- mail\(\{"n":1\}\)/,
  );
});

test("approving run_code approves none of its calls", async () => {
  const { skills, effects, save } = await shop();
  save({ include: ["skill-dispatcher/registry/code.json"], overrides: { run_code: { approval: true } }, skills: [] });
  await skills.reload();
  const { job } = await skills.call("run_code", { code: "await skills.refund({ n: 1 })" });
  await skills.jobs.approve(job.id);
  expect((await skills.jobs.get(job.id, { waitMs: 9000 })).error.code).toBe("APPROVAL_REQUIRED");
  expect(effects).toEqual([]);
});

test.each([
  ["a memory bomb", "const all = []; for (;;) all.push(new Uint8Array(1e7));", /memory/],
  ["endless recursion", "const f = () => f() + 1; f();", /stack/],
  ["a flood of calls", "for (;;) await skills.rows({ n: 1 });", /more than 50 calls/],
  ["a huge result", "return 'x'.repeat(1e6);", /Return less/],
  ["an import", "return await import('node:fs');", /could not load|failed/],
])("%s fails only that call", expectToFailAlone);

test("nothing of the host, or of an earlier run, can be reached", async () => {
  const { run } = await shop();
  await run("globalThis.left = 1; Object.prototype.polluted = 1;");
  const { result } = await run(`const outer = console.log.constructor("return globalThis")();
    return ["process", "require", "fetch", "std", "os", "setTimeout", "WebAssembly", "left", "polluted"].filter((name) => name in outer);`);
  expect(result.result).toEqual([]);
});

test("declarations are TypeScript, and MCP's search mode offers code mode", async () => {
  const { names, call } = await mcpClient("2025", await shop({ SKILLS_MCP_SEARCH: "true" }));
  expect((await names()).sort()).toEqual(
    expect.arrayContaining(["call_skill", "find_skills", "run_code", "skill_types"]),
  );
  expect(await names()).not.toContain("rows");
  const declarations = textOf(await call("skill_types", { query: "rows" }));
  expect(declarations).toContain("rows(args: { /** 数量 */ n: number }): Promise<Array<{ n: number }>>;");
  await transform(declarations, { loader: "ts" });
  expect(textOf(await call("run_code", { code: "return (await skills.rows({ n: 2 })).length" }))).toContain(
    '"result":2',
  );
  expect(textOf(await call("run_code", { code: REFUNDS }))).toMatch(/wait_for_job.*not be made again/s);
});
