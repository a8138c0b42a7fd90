// A file that does not load, or that registers its tools only when it runs as a program, shows its marks only in its text.

import { readFileSync } from "node:fs";
import type { SourceGuard } from "../../kinds/entry/python/marked-tool.ts";

const FRAMEWORK =
  /^[ \t]*(?:(?:from|import) +(?:fastmcp|mcp|langchain\w*|langgraph|pydantic_ai)\b|from +agents\b[^#]*?\bfunction_tool\b|@(?:mcp\.tool|agents\.function_tool)\b)/m;
const DECORATED =
  /^[ \t]*@(?:[\w.]+\.)?(?:tool|tool_plain|function_tool|call_tool)\b[\s\S]*?^[ \t]*(?:async +)?def +([\p{L}\p{N}_]+)/gmu;
/** Most of LangChain, such as its prompts and models, says nothing of tools. */
const WITHOUT_TOOLS = /^[ \t]*(?:from|import) +langchain(?!.*(?:tool|agent)).*/gim;
const REGISTRATION =
  /\.(?:add_tool|tool|add_function)\(|Tool\.from_function\(|\bfunction_tool\(|\b(?:FastMCP|MCPServer|FunctionToolset)[(.]|\(BaseTool\):/;
const TOOL_LIST = /\btools *= *\[\s*[\p{L}_*]/u;
const GUARD =
  /\b(?:add_middleware|add_transform|remove_tool|approval_required|interrupt|NodeInterrupt|HumanInTheLoopMiddleware)\(|\b(?:middleware|interrupt_(?:on|before|after)|post_model_hook|(?:tool_)?(?:in|out)put_guardrails|(?:needs|requires)_approval|prepare_tools|(?:mcp|server)\.auth) *=(?!=)|(?<!logging|logger|gc)\.(?:disable|filtered|prepared)\(/;
/** HTTP and database clients have such keywords too, so these count only in a file that has to do with tools. */
const FRAMEWORK_GUARD =
  /\b(?:auth|prepare|args_validator|is_enabled|capabilities) *=(?!=)|[mM]iddleware\b|\binterrupt\b|guardrail|Approval|wrap_tool_call|(?:Filtered|Prepared)Toolset/;
const STRINGS_AND_COMMENTS = /^\uFEFF|("""|''')[\s\S]*?\1|[rbf]?(["'])(?:\\.|(?!\2)[^\\\n])*\2|#.*/g;
const FRAMEWORKS = ["FastMCP", "the MCP SDK", "LangChain", "the OpenAI Agents SDK", "pydantic-ai"];

export interface WrittenMarks {
  /** Whether it imports a part of a framework that tools are made with. */
  importsToolApi: boolean;
  /** Whether it seems to mark tools, which it does only if there is a framework to mark them for. */
  hasMarks: boolean;
  /** Whether it has both a framework and marks. */
  isMarked: boolean;
  /** The names of the functions under a tool's decorator. */
  decorated: string[];
  mayGuard: boolean;
}

export function writtenMarks(file: string): WrittenMarks {
  const code = readFileSync(file, "utf8").replace(STRINGS_AND_COMMENTS, (_, long, short) =>
    long || short ? '""' : "",
  );
  const decorated = [...code.matchAll(DECORATED)].map(([, name]) => name as string);
  const usesFramework = FRAMEWORK.test(code);
  const hasMarks = decorated.length > 0 || REGISTRATION.test(code);
  return {
    importsToolApi: FRAMEWORK.test(code.replace(WITHOUT_TOOLS, "")),
    hasMarks,
    isMarked: usesFramework && (hasMarks || TOOL_LIST.test(code)),
    decorated,
    mayGuard: GUARD.test(code) || ((usesFramework || hasMarks) && FRAMEWORK_GUARD.test(code)),
  };
}

export const areMarked = (files: WrittenMarks[]): boolean =>
  files.some((each) => each.isMarked) ||
  (files.some((each) => each.importsToolApi) && files.some((each) => each.hasMarks));

/** For a file that seems to guard tools and cannot be run to see which. */
export const unknownGuard = (name: string): SourceGuard => ({
  frameworks: FRAMEWORKS,
  guard: `whatever guards ${name} sets up (that file was not loaded)`,
});
