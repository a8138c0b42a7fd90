import type { SkillFields } from "../../../core/values/types.ts";
import { errorAt, type Finding, warningAt } from "../../../schema/finding.ts";

/** What a framework such as FastMCP or LangChain says of a tool. */
export interface MarkedTool {
  framework: string;
  name: string;
  /** The same in every module that has the tool. */
  origin: string;
  /** `path:function`. */
  definedAt?: string;
  title?: string;
  hints: { readOnlyHint?: boolean; idempotentHint?: boolean; destructiveHint?: boolean; openWorldHint?: boolean };
  timeoutMs?: number;
  asks?: boolean;
  isDisabled: boolean;
  needsApproval: boolean;
  /** What stands between a caller and the function in the framework, and does not run here. */
  guards: string[];
  /** Why it cannot work here. */
  problems: string[];
  notes: string[];
}

/** A guard that a module's source shows, for all tools of some frameworks or, with `approve`, for those so named. */
export interface SourceGuard {
  frameworks: string[];
  guard?: string;
  approve?: string[];
}

export function withSourceGuards(tool: MarkedTool, sourceGuards: SourceGuard[]): MarkedTool {
  const applying = sourceGuards.filter(({ frameworks }) => frameworks.includes(tool.framework));
  return {
    ...tool,
    guards: [...new Set([...tool.guards, ...applying.flatMap(({ guard }) => guard ?? [])])],
    needsApproval: tool.needsApproval || applying.some(({ approve }) => approve?.includes(tool.name)),
  };
}

export const lostGuards = (guards: string[]) => `it relies on ${guards.join(" and ")}, which it does not have here`;

/** Where a record guards a tool less than its framework does. A record that sets the field has decided. */
export function guardFindings(record: SkillFields, tool: Pick<MarkedTool, "needsApproval" | "guards">): Finding[] {
  const findings: Finding[] = [];
  if (tool.needsApproval && record.approval === undefined)
    findings.push(errorAt("/entry", 'This tool needs approval in its Python file. Set "approval" in its record.'));
  if (tool.guards.length > 0 && record.enabled !== true) {
    const remedy = 'Guard the skill, and then say so with "enabled": true.';
    findings.push(warningAt("/entry", `In its Python file ${lostGuards(tool.guards)}. ${remedy}`));
  }
  return findings;
}

export function toolFindings(record: SkillFields, tool: MarkedTool): Finding[] {
  const failures = tool.isDisabled ? ["it is disabled in its Python file", ...tool.problems] : tool.problems;
  return [
    ...guardFindings(record, tool),
    ...failures.map((reason) => errorAt("/entry", `A call of this tool may fail: ${reason}.`)),
  ];
}
