// A file that does not load, or that registers its tools only when it runs as a program, shows its marks only in its text.

import { readFileSync } from "node:fs";
import type { SourceGuard } from "../../kinds/entry/python/marked-tool.ts";

const FRAMEWORK =
  /^[ \t]*(?:(?:from|import) +(?:fastmcp|mcp|langchain\w*|langgraph|pydantic_ai)\b|from +agents\b[^#]*?\bfunction_tool\b|@(?:mcp\.tool|agents\.function_tool)\b)/m;
const DECORATED =
  /^[ \t]*@(?:[\w.]+\.)?(?:tool|tool_plain|function_tool|call_tool)\b[\s\S]*?^[ \t]*(?:async +)?def +([\p{L}\p{N}_]+)/gmu;
const REGISTRATION =
  /^[^#\n]*(?:\.(?:add_tool|tool|add_function)\(|Tool\.from_function\(|\bfunction_tool\(|\b(?:FastMCP|MCPServer|FunctionToolset)[(.]|\(BaseTool\):|\btools *= *\[ *[^\]\s])/m;
const GUARD = /middleware|interrupt_|guardrail|\bauth *=|approval|\.disable\(|\.filtered\(|\bprepare/i;
const FRAMEWORKS = ["FastMCP", "the MCP SDK", "LangChain", "the OpenAI Agents SDK", "pydantic-ai"];

export interface WrittenMarks {
  usesFramework: boolean;
  hasMarks: boolean;
  /** The names of the functions under a tool's decorator. */
  decorated: string[];
  mayGuard: boolean;
}

export function writtenMarks(file: string): WrittenMarks {
  const code = readFileSync(file, "utf8").replace(/^\uFEFF|("""|''')[\s\S]*?\1/g, "");
  const decorated = [...code.matchAll(DECORATED)].map(([, name]) => name as string);
  return {
    usesFramework: FRAMEWORK.test(code),
    hasMarks: decorated.length > 0 || REGISTRATION.test(code),
    decorated,
    mayGuard: GUARD.test(code),
  };
}

/** For a file that seems to guard tools and cannot be run to see which. */
export const unknownGuard = (name: string): SourceGuard => ({
  frameworks: FRAMEWORKS,
  guard: `whatever guards ${name} sets up (that file was not loaded)`,
});
