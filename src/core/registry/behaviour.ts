import { type JsonSchema, walkSchema } from "../../schema/walk.ts";
import { canonicalJson } from "../../util/json.ts";
import { digest } from "../../util/text.ts";
import type { SkillFields } from "../values/types.ts";

const DESCRIPTIVE_FIELDS = [
  "description",
  "title",
  "icon",
  "tags",
  "examples",
  "asks",
  "alwaysListed",
  "internal",
  "annotations",
  "forClients",
];
const DESCRIPTIVE_KEYWORDS = ["description", "title", "examples", "$comment"];

/** Without the `$comment` and the `x-` keys that a team keeps in a record. */
export const withoutNotes = <Fields extends object>(record: Fields): Fields =>
  Object.fromEntries(Object.entries(record).filter(([key]) => key !== "$comment" && !key.startsWith("x-"))) as Fields;

function withoutDescriptions(schema: JsonSchema | undefined): JsonSchema | undefined {
  const copy = structuredClone(schema);
  walkSchema(copy ?? null, (node) => {
    for (const keyword of DESCRIPTIVE_KEYWORDS) delete node[keyword];
  });
  return copy;
}

/** A digest of what a record does. It ignores descriptive text and the folder that the skill is installed in. */
export function behaviourDigest(record: SkillFields & { entry?: string; steps?: object[] }, root: string): string {
  const fields = Object.entries(withoutNotes(record)).filter(([field]) => !DESCRIPTIVE_FIELDS.includes(field));
  return digest(
    canonicalJson({
      ...Object.fromEntries(fields),
      entry: record.entry?.startsWith(root) ? record.entry.slice(root.length) : record.entry,
      steps: record.steps?.map(withoutNotes),
      parameters: withoutDescriptions(record.parameters),
      returns: withoutDescriptions(record.returns),
    }),
  );
}
