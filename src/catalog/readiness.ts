import type { Log } from "../core/values/types.ts";
import { formatProblem } from "../manifest/problem.ts";
import { within } from "../util/async.ts";
import { messageOf } from "../util/text.ts";
import type { Reloader } from "./reloader.ts";

const MAX_WAIT_MS = 500;
const RECHECK_MS = 1000;
const MAX_LOGGED = 10;

/**
 * Whether every skill has loaded, and a shared database has opened. Once true it stays true, so that a later outage
 * does not take every replica out at once.
 */
export class Readiness {
  #hasLoaded = false;
  #checking?: Promise<void>;
  #lastLogged?: string;

  constructor(
    private readonly reloader: Reloader,
    private readonly log: Log,
    private readonly openStore: () => Promise<unknown>,
  ) {}

  /** Starts loading the skills, and waits only briefly for the result. */
  async hasLoaded(): Promise<boolean> {
    if (this.#hasLoaded) return true;
    this.#checking ??= this.#check().finally(() => setTimeout(() => (this.#checking = undefined), RECHECK_MS).unref());
    await within(MAX_WAIT_MS, this.#checking);
    return this.#hasLoaded;
  }

  async #check(): Promise<void> {
    const problems = await this.reloader.problems({ deep: true });
    const { catalog } = this.reloader;
    const blockers = [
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
    this.#hasLoaded = blockers.length === 0;
    const summary = blockers.slice(0, MAX_LOGGED).join("\n");
    if (this.#hasLoaded) this.log.info("Every skill has loaded, so the service is ready.");
    else if (summary !== this.#lastLogged) this.log.warn(`The service is not ready:\n${summary}`);
    this.#lastLogged = summary;
  }
}
