import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { LOCAL_CALLER } from "../core/call/origin.ts";
import { idOf } from "../core/registry/skill.ts";
import { ExampleRunner } from "../example-runner/example-runner.ts";
import { junitXml, type TestResult } from "../example-runner/junit.ts";
import { MockSwitch } from "../example-runner/mock-switch.ts";
import { plural } from "../util/text.ts";
import { type CallerOptions, chosenCaller } from "./as-caller.ts";
import { reportLeftOut } from "./left-out.ts";
import { type Output, printErr } from "./output.ts";
import { type CommonOptions, withSession } from "./session.ts";

function lineOf({ skill, example, ok, skipped, message }: TestResult): string {
  const passed = skipped ? "skip" : "ok  ";
  const line = `${ok ? passed : "FAIL"} ${skill} #${example}`;
  if (!message) return line;
  return message.includes("\n") ? `${line}:\n${message.replace(/^/gm, "       ")}` : `${line}: ${message}`;
}

function summary(results: TestResult[], hasRun: boolean, names: string[]): string {
  if (results.length === 0)
    return `There are no "examples" to run${names.length > 0 ? ` in ${names.join(", ")}` : ""}.`;
  const failed = results.filter(({ ok }) => !ok).length;
  const skipped = results.filter((result) => result.skipped).length;
  return `${plural(results.length, "example")}, ${failed} failed${skipped > 0 ? `, ${skipped} skipped` : ""}.${hasRun ? "" : " None ran."}`;
}

/** Runs each skill's examples, in every version and scope. */
export function test(out: Output, names: string[], options: CommonOptions & CallerOptions & { junit?: string }) {
  const testDoubles = new MockSwitch();
  // A service that shared the database would run an example's jobs, with no mocks. And `stats` would count its calls.
  const storeFolder = mkdtempSync(join(tmpdir(), "skill-dispatcher-"));
  process.on("exit", () => rmSync(storeFolder, { recursive: true, force: true }));
  return withSession({ ...options, testDoubles, storeFolder, runsJobs: true }, async ({ service, signal }) => {
    await service.registry.whenListed();
    reportLeftOut(service.catalog, options);
    const runner = new ExampleRunner(service, testDoubles);
    const unknown = names.find((name) => !runner.subjects.some(({ record }) => record.name === name));
    if (unknown) throw service.registry.root.view().unknown(unknown);
    const caller = await chosenCaller(service, options);
    const seen = service.registry.scopeOf(caller).view().withInternal();
    // A chosen caller tries only what it sees, unless the skill was asked for by name.
    const subjects = runner.subjects.filter(({ record: { name }, scope = "" }) =>
      names.length > 0 ? names.includes(name) : caller === LOCAL_CALLER || seen.find(name)?.layer.id === scope,
    );
    const results: TestResult[] = [];
    let hasRun = false;
    for (const subject of subjects) {
      for (const [index, example] of subject.record.examples?.entries() ?? []) {
        const began = performance.now();
        const { ok, skipped, message } = await runner.run(subject, example, caller, signal);
        const seconds = Math.round(performance.now() - began) / 1000;
        const result: TestResult = {
          skill: idOf(subject.record),
          example: index + 1,
          ok,
          skipped: skipped ? true : undefined,
          message,
          seconds,
        };
        hasRun ||= skipped !== "requires";
        results.push(result);
        if (!options.json) out.line(lineOf(result));
      }
    }
    const ok = hasRun && results.every((result) => result.ok);
    if (options.json) out.json({ ok, results: results.map(({ seconds: _, ...result }) => result) }, true);
    if (options.junit) {
      mkdirSync(dirname(options.junit), { recursive: true });
      writeFileSync(options.junit, junitXml(results));
    }
    printErr(summary(results, hasRun, names));
    return ok ? 0 : 1;
  });
}
