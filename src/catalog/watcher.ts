import { existsSync, type FSWatcher, lstatSync, realpathSync, statSync, watch } from "node:fs";
import { dirname } from "node:path";
import type { Log } from "../core/values/types.ts";
import { hasChanged, type Sources } from "../util/sources.ts";
import { messageOf } from "../util/text.ts";

/** Long enough for an editor to finish a save in several steps. */
const SETTLE_MS = 60;
const POLL_MS = 300;

/** The folders in which an event may mean that one of the paths has changed. */
function foldersAround(paths: Iterable<string>): Set<string> {
  const folders = new Set<string>();
  const seen = new Set<string>();
  for (const path of paths) {
    let nearest = path;
    while (!existsSync(nearest)) nearest = dirname(nearest);
    const real = realpathSync(nearest);
    folders.add(statSync(real).isDirectory() ? real : dirname(real));
    // A link is swapped in the folder that holds it.
    for (let step = nearest; step !== dirname(step) && !seen.has(step); step = dirname(step)) {
      seen.add(step);
      if (lstatSync(step).isSymbolicLink()) folders.add(realpathSync(dirname(step)));
    }
  }
  return folders;
}

/**
 * Tells when a source has changed. File events only say when to look, and signatures decide, so a save by rename, a
 * swapped link and polling are all the same case.
 */
export class Watcher {
  #watchers: FSWatcher[] = [];
  #watched = "";
  #look?: NodeJS.Timeout;
  #poll?: NodeJS.Timeout;
  #closed = false;

  constructor(
    private readonly sources: () => Sources[],
    private readonly onChange: () => Promise<void>,
    private readonly log: Log,
    polls: boolean,
  ) {
    if (polls) this.#startPolling();
    else this.lookSoon();
  }

  readonly lookSoon = (): void => {
    if (!this.#closed) this.#look ??= setTimeout(() => void this.#lookNow(), SETTLE_MS).unref();
  };

  close(): void {
    this.#closed = true;
    clearTimeout(this.#look);
    clearInterval(this.#poll);
    this.#unwatch();
  }

  async #lookNow(): Promise<void> {
    const sources = this.sources();
    // Watching comes first, so that no change can fall between the look and the watch.
    if (!this.#poll) this.#watch(sources);
    const changed = sources.some(hasChanged);
    if (changed) await this.onChange();
    this.#look = undefined;
    if (changed) this.lookSoon();
  }

  #watch(sources: Sources[]): void {
    try {
      const folders = [...foldersAround(sources.flatMap((source) => [...source.keys()]))];
      // A folder that was replaced has the same name, and needs a new watch.
      const watched = folders
        .map((folder) => `${folder} ${statSync(folder).ino} ${statSync(folder).birthtimeMs}`)
        .join("\n");
      if (watched === this.#watched) return;
      this.#unwatch();
      for (const folder of folders)
        this.#watchers.push(watch(folder, { persistent: false }, this.lookSoon).on("error", this.lookSoon));
      this.#watched = watched;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "ENOENT") return void setImmediate(this.lookSoon);
      this.log.warn(`Cannot watch for file events, so polling instead: ${messageOf(error)}`);
      this.#unwatch();
      this.#startPolling();
    }
  }

  #unwatch(): void {
    for (const watcher of this.#watchers) watcher.close();
    [this.#watchers, this.#watched] = [[], ""];
  }

  #startPolling(): void {
    this.#poll = setInterval(this.lookSoon, POLL_MS).unref();
  }
}
