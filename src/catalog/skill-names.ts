import type { Registry } from "../core/registry/registry.ts";
import type { Catalog } from "./catalog.ts";

/** Those of every scope, internal ones too. A skill that lacks a variable here may well run elsewhere. */
export function skillNames(registry: Registry, catalog: Catalog): Set<string> {
  return new Set([
    ...registry.allFamilies().map(({ name }) => name),
    ...catalog.omitted.map(({ definition }) => definition.record.name),
  ]);
}
