import { Skill } from "../core/registry/skill.ts";
import { type Definition, locate, type Manifest } from "../manifest/manifest.ts";
import type { Problem } from "../manifest/problem.ts";
import { errorAt } from "../schema/finding.ts";
import { canonicalJson } from "../util/json.ts";

const WATCHED = ["description", "title", "parameters", "returns", "readOnly", "idempotent", "annotations"] as const;

const infoOf = ({ record }: Definition) => new Skill(record, { pointer: "", load: Promise.reject }, "").info;

/** Changes in mounted servers' tools. Any change fails the check, since a model will read this third-party text. */
export function offeredChanges(older: Manifest, newer: Manifest): Problem[] {
  const before = new Map(older.definitions.map((definition) => [definition.record.name, definition]));
  return newer.definitions
    .filter(({ record }) => record.offeredAs?.tool)
    .flatMap((definition) => {
      const old = before.get(definition.record.name);
      if (!old) return locate(definition, errorAt("", "Its server has added this tool. Read it before models do."));
      const [was, is] = [infoOf(old), infoOf(definition)];
      const changed = WATCHED.filter((field) => canonicalJson(was[field]) !== canonicalJson(is[field]));
      const message = `Its server has changed its ${changed.join(" and ")}. Read that before models do.`;
      return changed.length > 0 ? locate(definition, errorAt("", message)) : [];
    });
}
