import type { Details, TableId } from "./catalog.ts";

/** One column of a key. Those of one key come in their order. */
export interface KeyColumn {
  id: TableId;
  /** Tells a table's keys apart. */
  key: string | number;
  kind: "PRIMARY KEY" | "UNIQUE" | "FOREIGN KEY";
  column: string;
  target: string | null;
  targetColumn: string | null;
}

/** Builds key definitions for the databases that only list a key's columns. */
export function keysFrom(parts: KeyColumn[], quote: (name: string) => string): Details["keys"] {
  const byKey = new Map<string, KeyColumn[]>();
  for (const part of parts) {
    const name = JSON.stringify([part.id, part.kind, part.key]);
    byKey.set(name, [...(byKey.get(name) ?? []), part]);
  }
  return [...byKey.values()].map((own) => {
    const { id, kind, target, targetColumn } = own[0] as KeyColumn;
    const list = (field: "column" | "targetColumn") => own.map((part) => quote(`${part[field]}`)).join(", ");
    const references = target ? ` REFERENCES ${target}${targetColumn ? `(${list("targetColumn")})` : ""}` : "";
    return { id, key: `${kind} (${list("column")})${references}` };
  });
}
