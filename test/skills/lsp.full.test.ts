import { join } from "node:path";
import { expect, test } from "vitest";
import { says, scriptedModel } from "../support/endpoints.ts";
import { open, REPO, serve } from "../support/project.ts";
import { lastResult, step, withPacks } from "./pack-project.ts";

const TYPESCRIPT = {
  command: [process.execPath, join(REPO, "node_modules/typescript-language-server/lib/cli.mjs"), "--stdio"],
  languages: { ".ts": "typescript" },
  initializationOptions: {
    disableAutomaticTypingAcquisition: true,
    tsserver: { path: join(REPO, "node_modules/typescript/lib"), useSyntaxServer: "never" },
  },
};
const FILES = {
  "workspace/tsconfig.json": { compilerOptions: { lib: ["es5"], types: [] } },
  "workspace/价格.ts": "\ufeff/* 😀 税率 */ export const 税率 = 0.06;\r\n",
  "workspace/main.ts":
    'import { 税率 } from "./价格";\nimport { outer } from "../outside";\nconst 说明 = "😀含税"; export const total: string = 税率 + outer;\n',
  "outside.ts": "export const outer = 1;",
};
const withServers = (packs, servers) => withPacks(packs, { overrides: { lsp: { config: { servers } } } }, FILES);

test("definition, references, hover and diagnostics have right columns, and stay in the workspace", async () => {
  const { skills, write } = await open(withServers(["lsp"], [TYPESCRIPT]));
  const ask = async (operation, args) =>
    skills
      .call("lsp", { operation, path: "main.ts", line: 3, ...args })
      .then(({ result, error }) => result ?? error.message);
  expect((await ask("definition", { symbol: "税率" })).locations).toMatchObject([
    { path: "价格.ts", line: 1, column: 25 },
  ]);
  expect((await ask("references", { path: "价格.ts", line: 1, column: 25 })).locations).toContainEqual(
    expect.objectContaining({ path: "main.ts", line: 3, column: 48 }),
  );
  expect((await ask("hover", { column: 48 })).text).toContain("税率: 0.06");
  write("workspace/text.ts", 'const 单价 = 1;\nexport const both = ["单价", 单价];');
  expect((await ask("definition", { path: "text.ts", line: 2, symbol: "单价" })).locations).toMatchObject([
    { line: 1 },
  ]);
  expect(await ask("definition", { symbol: "outer" })).toEqual({ locations: [], outside_workspace: 1 });
  expect(await ask("hover", { path: "../outside.ts" })).toContain("outside the workspace");
  expect(await ask("hover", { symbol: "absent" })).toContain("It reads: const 说明");
  expect((await ask("diagnostics")).diagnostics[0]).toMatchObject({
    severity: "error",
    line: 3,
    column: 32,
    code: 2322,
  });
  write("workspace/main.ts", "export const total = 1;");
  expect(await ask("diagnostics")).toEqual({ diagnostics: [] });
}, 90_000);

test("a model plans, is approved, finds a symbol, edits it, steers a background agent and reports", async () => {
  let agent_id;
  const lead = [
    () => step("exit_plan_mode", { plan: "Raise the rate, and have it noted" }),
    () => step("lsp", { operation: "definition", path: "main.ts", line: 3, symbol: "税率" }),
    (request) =>
      step("edit_file", { path: lastResult(request).locations[0].path, old_string: "0.06", new_string: "0.13" }),
    () => step("subagent", { prompt: "Await orders", run_in_background: true }),
    (request) => {
      ({ agent_id } = lastResult(request));
      return step("send_message", { agent_id, message: "Note the new rate" });
    },
    () => step("send_message", { agent_id }),
    (request) => says(`Report: ${lastResult(request).text}`),
  ];
  const model = await scriptedModel((request) => {
    const { messages } = request.body;
    if (!messages[0].content.startsWith("Await orders")) return lead.shift()(request);
    if (messages.at(-1).role === "tool") return says("noted");
    return messages.at(-1).content.endsWith("new rate")
      ? step("insert_in_file", { path: "价格.ts", line: 0, text: "// 已调整" })
      : says("ready");
  });
  const { post, read } = await serve(
    withServers(["files", "editor", "agent", "subagents", "planning", "lsp"], [TYPESCRIPT]),
    model.env,
  );
  const { threadId, job } = (await post("/chat", { message: "Raise the tax rate", plan: true })).body;
  await post(`/jobs/${job.id}/answer`, { answer: "accept" });
  expect((await post("/chat", { threadId })).body.text).toBe("Report: noted");
  expect(read("workspace/价格.ts")).toBe("\ufeff// 已调整\r\n/* 😀 税率 */ export const 税率 = 0.13;\r\n");
}, 90_000);
