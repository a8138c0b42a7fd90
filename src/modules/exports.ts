import { missingFunction } from "./resolve-entry.ts";

/** A named export, a member of a CommonJS module, or the `run` of an exported skill definition. */
export function findFunction(exports: Record<string, unknown>, name: string): (...args: unknown[]) => unknown {
  const members = { ...(exports.default as object), ...exports } as Record<string, unknown>;
  const value = Object.hasOwn(members, name) ? members[name] : undefined;
  if (typeof value === "function") return value as () => unknown;
  const definition = value as { run?: unknown } | undefined;
  if (typeof definition?.run === "function") return definition.run.bind(definition);
  throw missingFunction(
    name,
    Object.keys(members).filter((key) => typeof members[key] === "function"),
  );
}
