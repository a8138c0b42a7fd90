import { type JsonSchema, walkSchema } from "../../schema/walk.ts";
import { canonicalJson } from "../../util/json.ts";
import { digest } from "../../util/text.ts";
import type { SkillFields } from "../values/types.ts";

const RECORD_WORDING = ["description", "title", "icon", "tags", "examples", "asks", "alwaysListed"];
const SCHEMA_WORDING = ["description", "title", "examples", "$comment"];

function withoutWording(schema: JsonSchema | undefined): JsonSchema | undefined {
  const copy = structuredClone(schema);
  walkSchema(copy ?? null, (node) => {
    for (const keyword of SCHEMA_WORDING) delete node[keyword];
  });
  return copy;
}

/** The same for two records that differ only in their words for people and models, or in where they are installed. */
export function behaviourDigest(record: SkillFields & { entry?: string }, root: string): string {
  const fields = Object.entries(record).filter(([field]) => !RECORD_WORDING.includes(field));
  return digest(
    canonicalJson({
      ...Object.fromEntries(fields),
      entry: record.entry?.startsWith(root) ? record.entry.slice(root.length) : record.entry,
      parameters: withoutWording(record.parameters),
      returns: withoutWording(record.returns),
    }),
  );
}
