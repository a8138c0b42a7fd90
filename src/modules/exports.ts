import { runOf, type UserFunction } from "../core/registry/standard-schema.ts";
import { missingFunction } from "./resolve-entry.ts";

const isDefinition = (value: unknown): value is { run: UserFunction } => typeof Object(value).run === "function";

/** A named export, a member of a CommonJS module, or the `run` of an exported skill definition. */
export function findFunction(exports: Record<string, unknown>, name: string): UserFunction {
  const members = { ...(exports.default as object), ...exports } as Record<string, unknown>;
  const value = Object.hasOwn(members, name) ? members[name] : undefined;
  if (isDefinition(exports.default) && value === exports.default.run) return runOf(exports.default);
  if (typeof value === "function") return value as UserFunction;
  if (isDefinition(value)) return runOf(value);
  throw missingFunction(
    name,
    Object.keys(members).filter((key) => typeof members[key] === "function"),
  );
}
