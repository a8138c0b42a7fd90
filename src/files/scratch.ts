import { randomUUID } from "node:crypto";
import { mkdir, open, readdir, rm, statfs } from "node:fs/promises";
import { join } from "node:path";
import type { FileSource } from "../core/call/call-files.ts";
import { isId, type Store } from "../store/store.ts";
import { diskFailure, diskFull } from "./storage.ts";

/** Files leave this much of the disk to the database and the logs. */
const RESERVED_BYTES = 64 * 1024 * 1024;
const BYTES_BETWEEN_CHECKS = 8 * 1024 * 1024;

/** A process's own folder, for files that are being written and for the copies that calls work on. */
export class Scratch {
  readonly #own: string;

  constructor(
    private readonly folder: string,
    private readonly store: Store,
  ) {
    this.#own = join(folder, store.process);
  }

  /** A new folder, on a disk that has room for `bytes`. The database must be open, since that shows that we are alive. */
  async newFolder(bytes: number): Promise<string> {
    const path = join(this.#own, randomUUID());
    await mkdir(this.#own, { recursive: true, mode: 0o700 }).catch(diskFailure);
    await this.#requireSpace(bytes);
    await mkdir(path).catch(diskFailure);
    return path;
  }

  /** Gives the size. `onProgress` is told every few megabytes, and may throw. */
  async write(path: string, source: FileSource, onProgress?: (size: number) => Promise<void>): Promise<number> {
    const file = await open(path, "wx", 0o600).catch(diskFailure);
    let [size, checkedAt] = [0, 0];
    try {
      for await (const chunk of source) {
        await file.appendFile(chunk).catch(diskFailure);
        size += chunk.length;
        if (size - checkedAt < BYTES_BETWEEN_CHECKS) continue;
        checkedAt = size;
        await this.#requireSpace(0);
        await onProgress?.(size);
      }
      await file.datasync().catch(diskFailure);
    } finally {
      await file.close().catch(diskFailure);
    }
    return size;
  }

  /** What cannot be removed now goes with the rest, when this process has ended. */
  remove(path = this.#own): Promise<void> {
    return rm(path, { recursive: true, force: true }).catch(() => {});
  }

  async removeThoseOfTheDead(): Promise<void> {
    const names: string[] = await readdir(this.folder).catch(() => []);
    for (const process of names.filter(isId))
      if (!(await this.store.isAlive(process))) await this.remove(join(this.folder, process));
  }

  async #requireSpace(bytes: number): Promise<void> {
    const { bavail, bsize } = await statfs(this.#own).catch(diskFailure);
    if (bavail * bsize < bytes + RESERVED_BYTES) throw diskFull();
  }
}
