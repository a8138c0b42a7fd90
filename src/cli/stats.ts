import { skillNames } from "../catalog/skill-names.ts";
import type { SkillStats, Stats } from "../telemetry/stats.ts";
import type { Count } from "../telemetry/tally.ts";
import { visible } from "../util/visible.ts";
import { type Output, printErr } from "./output.ts";
import { type CommonOptions, withSession } from "./session.ts";

const HEADINGS = ["calls", "failures", "repairs", "p50 ms", "p95 ms"];

const cellsOf = ({ calls, failures, repairs, durationMs }: SkillStats) =>
  [calls, failures, repairs, durationMs?.p50, durationMs?.p95].map((figure) => `${figure ?? "-"}`);

const counted = ({ text, count }: Count) => `${count} × ${visible(text).replaceAll("\n", " ")}`;

function linesOf({ skills, unknown }: Stats): string[] {
  const used = skills.filter(({ lastAt }) => lastAt);
  const unused = skills.filter(({ lastAt }) => !lastAt).map(({ skill }) => skill);
  const width = used.reduce((widest, { skill }) => Math.max(widest, skill.length), "skill".length);
  const row = (name: string, cells: string[]) => name.padEnd(width) + cells.map((cell) => cell.padStart(10)).join("");
  return [
    ...(used.length > 0 ? [row("skill", HEADINGS)] : []),
    ...used.flatMap((each) => [
      row(visible(each.skill), cellsOf(each)),
      ...each.errors.map((error) => `  failed    ${counted(error)}`),
      ...each.violations.map((violation) => `  refused   ${counted(violation)}`),
      ...each.repaired.map((repair) => `  repaired  ${counted(repair)}`),
    ]),
    ...(unused.length > 0 ? [`Not used: ${unused.join(", ")}`] : []),
    ...(unknown.length > 0 ? [`No such skill: ${unknown.map(counted).join(", ")}`] : []),
  ];
}

export const stats = (out: Output, { since, ...options }: CommonOptions & { since?: number }) =>
  withSession(options, async ({ service, skills }) => {
    await skills.ready();
    const sums = await service.callHistory.stats(skillNames(service.registry, service.catalog), since);
    if (options.json) out.json(sums, true);
    else for (const line of linesOf(sums)) out.line(line);
    printErr(sums.from ? `Counted from ${sums.from}.` : "The call log in the data folder has no calls.");
    return 0;
  });
