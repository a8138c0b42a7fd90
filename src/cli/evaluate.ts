import { setTimeout as sleep } from "node:timers/promises";
import type { LabelledRequest } from "../search/feedback.ts";
import { SetupError } from "../util/setup-error.ts";
import { clip, plural } from "../util/text.ts";
import { readLabelledRequests } from "./labelled-requests.ts";
import { reportLeftOut } from "./left-out.ts";
import { type Output, printErr } from "./output.ts";
import { type CommonOptions, type Session, withSession } from "./session.ts";

interface EvalOptions extends CommonOptions {
  model?: boolean;
  min?: number;
  minFirst?: number;
  minPick?: number;
}

interface Trial extends LabelledRequest {
  /** The search's best five. */
  found: string[];
  /** Null if the model called nothing. */
  picked?: string | null;
}

const VECTOR_TRIES = 60;
const VECTOR_PAUSE_MS = 5000;

/** Waits for the vectors, so that a keywords-only score is never reported as a hybrid one. */
async function topFive({ skills, signal }: Session, request: string): Promise<string[]> {
  for (let tries = 1; ; tries++) {
    const { skills: found, warning } = await skills.search(request, { limit: 5 });
    if (!warning) return found.map(({ name }) => name);
    if (tries === VECTOR_TRIES || !warning.includes("not ready")) throw new SetupError(warning);
    await sleep(VECTOR_PAUSE_MS, undefined, { signal });
  }
}

async function tryAll(session: Session, path: string, asksModel: boolean): Promise<Trial[]> {
  const { skills, service, signal } = session;
  const view = service.registry.root.view();
  const labelled = readLabelledRequests(path).map(({ request, skill, line }) => {
    const name = view.find(skill)?.name;
    if (!name) throw new SetupError(`${path}:${line}: ${view.unknown(skill).message}`);
    return { request, skill: name };
  });
  const trials: Trial[] = [];
  for (const { request, skill } of labelled) {
    signal.throwIfAborted();
    const trial: Trial = { request, skill, found: await topFive(session, request) };
    if (asksModel)
      trial.picked = (await skills.route({ message: request, execute: false }, { signal })).calls[0]?.skill ?? null;
    trials.push(trial);
  }
  const isKnown = ({ request, skill }: Trial) =>
    [...service.knownRequests.of(skill), ...(skills.get(skill)?.examples ?? [])].some(
      (known) => known.request === request.trim(),
    );
  const known = trials.filter(isKnown).length;
  if (known > 0) printErr(`Search already knows ${known} of these requests, which flatters its figures.`);
  return trials;
}

function missLine({ request, skill, found, picked }: Trial): string {
  const place = found.includes(skill) ? `is number ${found.indexOf(skill) + 1}` : "is not in the best 5";
  const first = found[0] === skill ? "" : `, after ${found[0] ?? "no match"}`;
  const pick = picked === undefined ? "" : `; the model picked ${picked ?? "nothing"}`;
  return `miss  ${skill} ${place}${found.length > 0 ? first : ""}${pick}: ${JSON.stringify(clip(request, 100))}`;
}

/** How often search, and perhaps the model, finds each request's own skill. Nothing is run. */
export const evaluate = (out: Output, path: string, options: EvalOptions) =>
  withSession(options, async (session) => {
    await session.skills.ready();
    reportLeftOut(session.service.catalog, options);
    const asksModel = Boolean(options.model) || options.minPick !== undefined;
    const trials = await tryAll(session, path, asksModel);
    const percent = (isHit: (trial: Trial) => boolean) => (100 * trials.filter(isHit).length) / trials.length;
    const recallAt1 = percent(({ found, skill }) => found[0] === skill);
    const recallAt5 = percent(({ found, skill }) => found.includes(skill));
    const picked = asksModel ? percent((trial) => trial.picked === trial.skill) : undefined;
    const misses = trials.filter(
      (trial) => trial.found[0] !== trial.skill || (asksModel && trial.picked !== trial.skill),
    );
    const figures = [
      { label: "recall at 1", value: recallAt1, floor: options.minFirst },
      { label: "recall at 5", value: recallAt5, floor: options.min },
      ...(picked === undefined ? [] : [{ label: "the model's pick", value: picked, floor: options.minPick }]),
    ];
    const short = figures.filter(({ value, floor = 0 }) => value < floor);

    if (options.json)
      out.json({ ok: short.length === 0, requests: trials.length, recallAt1, recallAt5, picked, misses }, true);
    else {
      for (const miss of misses) out.line(missLine(miss));
      out.line(
        `${plural(trials.length, "request")}: ${figures.map(({ label, value }) => `${label} ${value.toFixed(1)}%`).join(", ")}`,
      );
    }
    for (const { label, floor } of short) printErr(`Failed: ${label} is below ${floor}%.`);
    return short.length === 0 ? 0 : 1;
  });
