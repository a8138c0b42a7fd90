import { buffer } from "node:stream/consumers";
import { isDeepStrictEqual } from "node:util";
import { parseJson } from "../util/json.ts";
import { clip, decodeUtf8, plural } from "../util/text.ts";
import { type Output, say, UsageError } from "./output.ts";
import { type CommonOptions, withSession } from "./session.ts";

export const list = (out: Output, { search, ...options }: CommonOptions & { search?: string }) =>
  withSession(options, async ({ skills }) => {
    const listing = search ? await skills.search(search) : { skills: skills.list() };
    const found = listing.skills;
    const width = found.reduce((widest, { name }) => Math.max(widest, name.length), 0);
    if (options.json) out.json(listing, true);
    else
      for (const { name, description } of found)
        out.line(`${name.padEnd(width)}  ${clip(description.split("\n")[0] ?? "", 100)}`);
    return 0;
  });

export async function call(out: Output, name: string, text = "{}", options: CommonOptions & { repair?: boolean } = {}) {
  const source =
    text === "-"
      ? await buffer(process.stdin)
          .then(decodeUtf8)
          .catch(() => "not UTF-8")
      : text;
  const args = options.repair ? source : parseJson(source.trim() || "{}");
  if (args === undefined) {
    throw new UsageError(
      `The arguments are not JSON in UTF-8. Write them as in '{"text":"hi"}', or pass - to read them from stdin.`,
    );
  }
  return withSession(options, async ({ skills, signal }) => {
    const result = await skills.call(name, args, { signal, repair: options.repair });
    out.json(result, options.json);
    return result.ok ? 0 : 1;
  });
}

export const route = (out: Output, message: string, options: CommonOptions & { execute: boolean }) =>
  withSession(options, async ({ skills, signal }) => {
    const result = await skills.route({ message, execute: options.execute }, { signal });
    out.json(result, options.json);
    return result.calls.some(({ ok }) => ok === false) ? 1 : 0;
  });

/** Runs each skill's examples, in every version and scope. */
export const test = (out: Output, names: string[], options: CommonOptions) =>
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
        : 'No skill has "examples" to run.',
    );
    return failed > 0 ? 1 : 0;
  });
