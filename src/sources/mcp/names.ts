import { legalName } from "../../util/text.ts";
import type { ServerRecord } from "./server-setting.ts";

const MAX_SERVER_NAME_LENGTH = 30;

export const prefixOf = (server: string, { prefix }: ServerRecord): string =>
  prefix ?? `${legalName(server, MAX_SERVER_NAME_LENGTH)}_`;

/** Maps tool names to skill names. On a collision, the tool whose name needed no change keeps it. */
export function skillNames(prefix: string, tools: string[]): { names: Map<string, string>; renamed: string[] } {
  const wanted = new Map(tools.map((tool) => [tool, legalName(prefix + tool)]));
  const counts = new Map<string, number>();
  for (const name of wanted.values()) counts.set(name, (counts.get(name) ?? 0) + 1);
  const renamed = [...wanted].filter(([tool, name]) => counts.get(name) !== 1 && name !== prefix + tool);
  for (const [tool] of renamed) wanted.set(tool, legalName(prefix + tool, undefined, { forceHash: true }));
  return { names: wanted, renamed: renamed.map(([tool]) => tool) };
}
