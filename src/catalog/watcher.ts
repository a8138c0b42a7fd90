import { existsSync, type FSWatcher, lstatSync, realpathSync, statSync, watch } from "node:fs";
import { dirname } from "node:path";
import type { Log } from "../core/values/types.ts";
import { hasChanged, type Sources } from "../util/sources.ts";
import { messageOf } from "../util/text.ts";

/** Long enough for an editor to finish a save in several steps. */
const DEBOUNCE_MS = 60;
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
    // Replacing a symlink raises its event in the folder that contains the link.
    for (let step = nearest; step !== dirname(step) && !seen.has(step); step = dirname(step)) {
      seen.add(step);
      if (lstatSync(step).isSymbolicLink()) folders.add(realpathSync(dirname(step)));
    }
  }
  return folders;
}

/**
 * Calls `onChange` when a watched file has changed. File events only trigger a comparison of signatures, so a save by
 * rename, a swapped symlink and polling are all the same case.
 */
export class Watcher {
  #watchers: FSWatcher[] = [];
  #watched = "";
  #checkTimer?: NodeJS.Timeout;
  #poll?: NodeJS.Timeout;
  #closed = false;

  constructor(
    private readonly sources: () => Sources[],
    private readonly onChange: () => Promise<void>,
    private readonly log: Log,
    polls: boolean,
  ) {
    if (polls) this.#startPolling();
    else this.scheduleCheck();
  }

  readonly scheduleCheck = (): void => {
    if (!this.#closed) this.#checkTimer ??= setTimeout(() => void this.#check(), DEBOUNCE_MS).unref();
  };

  close(): void {
    this.#closed = true;
    clearTimeout(this.#checkTimer);
    clearInterval(this.#poll);
    this.#unwatch();
  }

  async #check(): Promise<void> {
    const sources = this.sources();
    // Watch first, so that no change is missed between the check and the watch.
    if (!this.#poll) this.#watch(sources);
    const changed = sources.some(hasChanged);
    if (changed) await this.onChange();
    this.#checkTimer = undefined;
    if (changed) this.scheduleCheck();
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
        this.#watchers.push(watch(folder, { persistent: false }, this.scheduleCheck).on("error", this.scheduleCheck));
      this.#watched = watched;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "ENOENT") return void setImmediate(this.scheduleCheck);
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
    this.#poll = setInterval(this.scheduleCheck, POLL_MS).unref();
  }
}
