import type { Skill } from "../core/registry/skill.ts";
import { propertiesOf } from "../schema/walk.ts";
import { valueAt } from "../util/json.ts";
import { clip, digest } from "../util/text.ts";

const MAX_LENGTH = 3000;

/** All that the model is told of a skill when it writes requests for it. `wording` is a digest of that. */
export function wordingOf({ record, publishedParameters }: Skill): { text: string; wording: string } {
  const { name, title, description } = record;
  const parameters = propertiesOf(publishedParameters).map(
    ([key, schema]) => `- ${[key, valueAt(schema, ["description"]) ?? []].flat().join(": ")}`,
  );
  const lines = [`Tool: ${name}`, title, `What it does: ${description}`, parameters[0] && "It takes:", ...parameters];
  const text = clip(lines.filter(Boolean).join("\n"), MAX_LENGTH);
  return { text, wording: digest(text).slice(0, 12) };
}
