import { isDeepStrictEqual } from "node:util";
import { plural } from "../util/text.ts";
import { type Output, say } from "./output.ts";
import { type CommonOptions, withSession } from "./session.ts";

/** Runs each skill's examples, in every version and scope. */
export const runExamples = (out: Output, names: string[], options: CommonOptions) =>
  withSession(options, async ({ service, skills, signal }) => {
    const { slots } = service.manifest.catalog;
    const unknown = names.find((name) => !slots.some(({ latest }) => latest.record.name === name));
    if (unknown) throw service.registry.root.view().unknown(unknown);
    const results = [];
    for (const { latest, definition } of slots) {
      if (names.length > 0 && !names.includes(latest.record.name)) continue;
      for (const [index, example] of latest.record.examples?.entries() ?? []) {
        const outcome = await skills.scope(definition.scope).call(latest.id, example.args, { signal });
        const differs = outcome.ok && "result" in example && !isDeepStrictEqual(outcome.result, example.result);
        const failure = outcome.ok
          ? differs && `expected ${JSON.stringify(example.result)}, got ${JSON.stringify(outcome.result)}`
          : `${outcome.error.code}: ${outcome.error.message}`;
        results.push({ skill: latest.id, example: index + 1, ok: !failure, message: failure || undefined });
        if (!options.json)
          out.line(`${failure ? "FAIL" : "ok  "} ${latest.id} #${index + 1}${failure ? `: ${failure}` : ""}`);
      }
    }
    const failed = results.filter(({ ok }) => !ok).length;
    if (options.json) out.json({ ok: failed === 0, results }, true);
    say(
      results.length > 0
        ? `${plural(results.length, "example")}, ${failed} failed.`
        : `There are no "examples" to run${names.length > 0 ? ` in ${names.join(", ")}` : ""}.`,
    );
    return failed > 0 ? 1 : 0;
  });
