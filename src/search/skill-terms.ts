import type { Skill } from "../core/registry/skill.ts";
import { propertiesOf, walkSchema } from "../schema/walk.ts";
import type { Terms } from "../util/keyword-index.ts";
import { eachTerm, type StemCache } from "../util/terms.ts";

const WEIGHTS = { name: 3, description: 2, tag: 2, example: 1.5, known: 1, parameter: 1 };

export function termsOf(
  { record, publishedParameters: parameters }: Skill,
  known: readonly { request: string }[],
  stems: StemCache,
): Terms {
  const terms: Terms = new Map();
  const add = (field: keyof typeof WEIGHTS, texts: unknown[]) =>
    eachTerm(
      texts.join(" "),
      (term, weight) => terms.set(term, (terms.get(term) ?? 0) + weight * WEIGHTS[field]),
      stems,
    );
  add("name", [record.name, record.title, ...(record.aliases ?? [])]);
  add("description", [record.description]);
  add("tag", record.tags ?? []);
  add("example", record.examples?.map(({ request }) => request) ?? []);
  add(
    "known",
    known.map(({ request }) => request),
  );
  walkSchema(parameters, (node) => {
    const texts = [node.description, ...propertiesOf(node).map(([name]) => name), ...[node.enum].flat()];
    add(
      "parameter",
      texts.filter((text) => typeof text === "string"),
    );
  });
  return terms;
}
