import { setTimeout as sleep } from "node:timers/promises";
import type { Accounts } from "../accounts/accounts.ts";
import type { Files } from "../files/files.ts";
import type { JobParts } from "../jobs/parts.ts";
import type { SavedSkills } from "../saved/saved-skills.ts";

const POLL_MS = 100;

/** Disconnects the accounts of a removed client and removes its files and saved skills, once its workflows have been undone with them. */
export class RemovedClients {
  readonly #leaving = new Map<string, { patience: AbortController; done: Promise<void> }>();

  constructor(
    private readonly parts: Pick<JobParts, "store" | "settings">,
    private readonly accounts: Accounts,
    private readonly files: Files,
    private readonly savedSkills: () => Promise<SavedSkills>,
  ) {}

  /** `stopping` resolves once its jobs have been told to stop. */
  add(name: string, stopping: Promise<unknown>): void {
    const removedAt = Date.now();
    const patience = new AbortController();
    const done = stopping
      .then(() => this.#waitForJobs(name, patience.signal))
      // If the database is down, they expire in their own time.
      .then(() => this.files.table.markRemovedOf(name, removedAt).catch(() => {}))
      .then(async () => (await this.savedSkills()).deleteAllOf(name, removedAt).catch(() => {}))
      .then(() => this.accounts.disconnectAll(name, removedAt));
    this.#leaving.set(name, { patience, done });
  }

  /** For a name that has a client again, which must not find the old one's accounts. */
  async finish(name: string): Promise<void> {
    const leaving = this.#leaving.get(name);
    this.#leaving.delete(name);
    leaving?.patience.abort();
    await leaving?.done;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#leaving.keys()].map((name) => this.finish(name)));
  }

  async #waitForJobs(owner: string, signal: AbortSignal): Promise<void> {
    const deadline = Date.now() + this.parts.settings.replicaWaitSeconds * 1000;
    while (!signal.aborted && Date.now() < deadline && (await this.#hasWork(owner).catch(() => true)))
      await sleep(POLL_MS, undefined, { signal }).catch(() => {});
  }

  async #hasWork(owner: string): Promise<boolean> {
    const { store, settings } = this.parts;
    if (!store.exists) return false;
    const job = await store.run((db) =>
      db
        .selectFrom("skills_jobs")
        .select("id")
        .where((eb) => eb.and({ owner, manifest: settings.manifestName }))
        .where("state", "in", ["queued", "running"])
        .limit(1)
        .executeTakeFirst(),
    );
    return job !== undefined;
  }
}
