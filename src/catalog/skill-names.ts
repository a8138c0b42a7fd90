import type { Registry } from "../core/registry/registry.ts";
import type { Catalog } from "./catalog.ts";

/** Those of every scope, internal ones too. A skill that lacks a variable here may well run elsewhere. */
export function skillNames(registry: Registry, catalog: Catalog): Set<string> {
  const families = [registry.root, ...registry.named.values()].flatMap(({ layer }) => [...layer.families()]);
  return new Set([
    ...families.map(({ name }) => name),
    ...catalog.omitted.map(({ definition }) => definition.record.name),
  ]);
}
