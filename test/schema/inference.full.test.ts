import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";
import { project, REPO } from "../support/project.ts";

test("a handler's arguments and result are inferred", () => {
  const source = `import { z } from "zod";
import { defineSkill } from "${join(REPO, "src/service/api.ts")}";
const about = { name: "a", description: "b", parameters: z.object({ n: z.string().transform(Number) }), returns: z.string() };
defineSkill({ ...about, run: ({ n }) => n.toFixed() });
// @ts-expect-error
defineSkill({ ...about, run: ({ n }) => n.trim() });
// @ts-expect-error
defineSkill({ ...about, run: async ({ n }) => n });
defineSkill<{ n: number }>({ name: "a", description: "b", parameters: { type: "object" }, run: ({ n }) => n }).parameters?.type;
`;
  const { path } = project(undefined, { "a.mts": source });
  mkdirSync(path("node_modules"));
  symlinkSync(join(REPO, "node_modules/zod"), path("node_modules/zod"));
  const file = path("a.mts");
  const { config } = ts.readConfigFile(join(REPO, "tsconfig.json"), ts.sys.readFile);
  const { options } = ts.convertCompilerOptionsFromJson(config.compilerOptions, REPO);
  const program = ts.createProgram([file], { ...options, typeRoots: [join(REPO, "node_modules/@types")] });
  // Only this file is checked, since the linter checks all that it imports.
  const problems = ts.getPreEmitDiagnostics(program, program.getSourceFile(file));
  expect(problems.map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, "\n"))).toEqual([]);
});
