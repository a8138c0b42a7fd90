import type { Connected } from "../core/registry/connection.ts";
import type { Secrets } from "../core/values/secrets.ts";
import { type Finding, isError } from "../schema/finding.ts";
import { mapParallel } from "../util/parallel.ts";
import type { Catalog } from "./catalog.ts";

export interface Health {
  name: string;
  type: "mcp" | "sql" | "http";
  /** `connected`, `reachable`, `starting`, `down`, `failing`, `needs account`, `disabled`, `left out` or `unused`. */
  state: string;
  skills: number;
  message?: string;
}

const CONCURRENCY = 16;

function stateOf(findings: Finding[], isAsNobody = false): string {
  if (findings.some(isError)) return "down";
  if (findings.length > 0) return "failing";
  return isAsNobody ? "reachable" : "connected";
}

/** Pings each mounted server and each connection. */
export async function healthOf(catalog: Catalog, secrets: Secrets): Promise<Health[]> {
  const messageFrom = (findings: Pick<Finding, "message">[]) =>
    secrets.scrubThrown(findings.map(({ message }) => message).join("\n")) || undefined;
  const servers = mapParallel(catalog.providers, CONCURRENCY, async ({ status, ...provider }): Promise<Health> => {
    const { state, findings } = (await provider.ping?.()) ?? { ...status, ...provider };
    return { name: status.name, type: "mcp", state, skills: status.tools, message: messageFrom(findings) };
  });
  const connections = mapParallel(
    catalog.manifest.connections,
    CONCURRENCY,
    async ({ name, record }): Promise<Health> => {
      const usesIt = ({ definition }: { definition: { record: object } }) =>
        (definition.record as Connected).connected?.name === name;
      const users = catalog.skills.filter(usesIt);
      const known = { name, type: record.sql === undefined ? "http" : "sql", skills: users.length } as const;
      const code = users[0]?.slot.latest.code;
      const findings = await code?.ping?.();
      if (findings) return { ...known, state: stateOf(findings, code?.pingsAsNobody), message: messageFrom(findings) };
      const omitted = catalog.omitted.find(usesIt);
      return { ...known, state: omitted ? "left out" : "unused", message: omitted?.unmet };
    },
  );
  return (await Promise.all([servers, connections])).flat();
}
