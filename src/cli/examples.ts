import { isDeepStrictEqual } from "node:util";
import type { CallResult } from "../core/call-result.ts";
import { LOCAL_CALLER } from "../core/origin.ts";
import { idOf } from "../core/skill.ts";
import type { Example } from "../core/types.ts";
import { plural } from "../util/text.ts";
import type { CallerOptions } from "./as-caller.ts";
import { chosenCaller } from "./as-caller.ts";
import { type Output, say } from "./output.ts";
import { type CommonOptions, withSession } from "./session.ts";

interface Verdict {
  ok: boolean;
  /** Its arguments are valid, but it needs a person in order to run. */
  skipped?: true;
  message?: string;
}

function judge(outcome: CallResult, example: Example): Verdict {
  if (!outcome.ok) {
    const { code, message } = outcome.error;
    const needsPerson = code === "APPROVAL_REQUIRED" || code === "INPUT_REQUIRED";
    return needsPerson ? { ok: true, skipped: true, message } : { ok: false, message: `${code}: ${message}` };
  }
  if (!("result" in example) || isDeepStrictEqual(outcome.result, example.result)) return { ok: true };
  return { ok: false, message: `expected ${JSON.stringify(example.result)}, got ${JSON.stringify(outcome.result)}` };
}

function labelOf({ ok, skipped }: Verdict): string {
  if (skipped) return "skip";
  return ok ? "ok  " : "FAIL";
}

/** Runs each skill's examples, in every version and scope. */
export const runExamples = (out: Output, names: string[], options: CommonOptions & CallerOptions) =>
  withSession(options, async ({ service, signal }) => {
    await service.registry.arrivalOf();
    service.jobSystem.intake.waitsForPeople = false;
    const definitions = service.catalog.skills.map(({ definition }) => definition);
    const unknown = names.find((name) => !definitions.some(({ record }) => record.name === name));
    if (unknown) throw service.registry.root.view().unknown(unknown);
    const caller = await chosenCaller(service, options);
    const results = [];
    for (const { record, scope } of definitions) {
      if (names.length > 0 && !names.includes(record.name)) continue;
      const view = service.registry.scope(caller === LOCAL_CALLER ? scope : caller.scope).view();
      // A chosen caller tries only what it sees, unless the skill was asked for by name.
      const isHidden = view.find(record.name)?.layer.id !== (scope ?? "");
      if (caller !== LOCAL_CALLER && isHidden && names.length === 0) continue;
      for (const [index, example] of record.examples?.entries() ?? []) {
        const verdict = judge(
          await service.pipeline.call(idOf(record), example.args, { origin: { caller }, view, signal }),
          example,
        );
        results.push({ skill: idOf(record), example: index + 1, ...verdict });
        const line = `${labelOf(verdict)} ${idOf(record)} #${index + 1}`;
        if (!options.json) out.line(verdict.message ? `${line}: ${verdict.message}` : line);
      }
    }
    const failed = results.filter(({ ok }) => !ok).length;
    const skipped = results.filter((result) => result.skipped).length;
    if (options.json) out.json({ ok: failed === 0, results }, true);
    say(
      results.length > 0
        ? `${plural(results.length, "example")}, ${failed} failed${skipped > 0 ? `, ${skipped} skipped` : ""}.`
        : `There are no "examples" to run${names.length > 0 ? ` in ${names.join(", ")}` : ""}.`,
    );
    return failed > 0 ? 1 : 0;
  });
