import type { Skill } from "../core/registry/skill.ts";
import { propertiesOf, walkSchema } from "../schema/walk.ts";
import type { Terms } from "../util/keyword-index.ts";
import { eachTerm, type StemCache } from "../util/terms.ts";

const WEIGHTS = { name: 3, description: 2, tag: 2, parameter: 1, example: 1.2, known: 0.8 };

/** The terms of a skill's own words, and those of the requests that it is known by. */
export function termsOf(
  { record, publishedParameters: parameters }: Skill,
  known: readonly { request: string }[],
  stems: StemCache,
): [own: Terms, requests: Terms] {
  const [own, requests]: [Terms, Terms] = [new Map(), new Map()];
  const add = (terms: Terms, field: keyof typeof WEIGHTS, texts: unknown[]) =>
    eachTerm(
      texts.filter((text) => typeof text === "string").join(" "),
      (term, weight) => terms.set(term, (terms.get(term) ?? 0) + weight * WEIGHTS[field]),
      stems,
    );
  const textsOf = (list: readonly { request?: string }[] = []) => list.map(({ request }) => request);
  add(own, "name", [record.name, record.title, ...(record.aliases ?? [])]);
  add(own, "description", [record.description]);
  add(own, "tag", record.tags ?? []);
  walkSchema(parameters, (node) =>
    add(own, "parameter", [node.description, ...propertiesOf(node).map(([name]) => name), ...[node.enum].flat()]),
  );
  add(requests, "example", textsOf(record.examples));
  add(requests, "known", textsOf(known));
  return [own, requests];
}
