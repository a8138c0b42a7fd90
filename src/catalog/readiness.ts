import type { Log } from "../core/values/types.ts";
import { formatProblem } from "../manifest/problem.ts";
import { within } from "../util/async.ts";
import { messageOf } from "../util/text.ts";
import type { Reloader } from "./reloader.ts";

const ANSWER_MS = 500;
const LOOK_AGAIN_MS = 1000;
const MAX_TOLD = 10;

/** Whether every skill has loaded, and a shared database has opened. Once so, always so: a later outage must not take every replica out at once. */
export class Readiness {
  #hasLoaded = false;
  #looking?: Promise<void>;
  #told?: string;

  constructor(
    private readonly reloader: Reloader,
    private readonly log: Log,
    private readonly openStore: () => Promise<unknown>,
  ) {}

  /** Begins to load them, and does not wait long. */
  async hasLoaded(): Promise<boolean> {
    if (this.#hasLoaded) return true;
    this.#looking ??= this.#look().finally(() => setTimeout(() => (this.#looking = undefined), LOOK_AGAIN_MS).unref());
    await within(ANSWER_MS, this.#looking);
    return this.#hasLoaded;
  }

  async #look(): Promise<void> {
    const problems = await this.reloader.problems({ deep: true });
    const { catalog } = this.reloader;
    const obstacles = [
      ...(await this.openStore().then(
        () => [],
        (error) => [messageOf(error)],
      )),
      ...problems.filter(({ severity }) => severity === "error").map(formatProblem),
      ...catalog.omissions(false).flatMap((omission) => (omission.isOptional ? [] : formatProblem(omission))),
      ...catalog.providers
        .filter(({ status }) => !["connected", "disabled"].includes(status.state))
        .map(({ status }) => `The server "${status.name}" is ${status.state}.`),
    ];
    this.#hasLoaded = obstacles.length === 0;
    const news = obstacles.slice(0, MAX_TOLD).join("\n");
    if (this.#hasLoaded) this.log.info("Every skill has loaded, so the service is ready.");
    else if (news !== this.#told) this.log.warn(`The service is not ready:\n${news}`);
    this.#told = news;
  }
}
