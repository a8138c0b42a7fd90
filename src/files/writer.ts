// Takes a new file in, within the limits: whole, or not at all.

import { randomBytes } from "node:crypto";
import { join } from "node:path";
import type { FileSource, NewFile } from "../core/call/call-files.ts";
import { DispatchError } from "../core/call/errors.ts";
import { cancellation } from "../core/call/lifetime.ts";
import type { Settings } from "../settings/settings.ts";
import type { Store } from "../store/store.ts";
import type { FileRow } from "../store/tables.ts";
import { within } from "../util/async.ts";
import { completeLabel } from "./label.ts";
import type { Scratch } from "./scratch.ts";
import type { Storage } from "./storage.ts";
import type { FileTable } from "./table.ts";
import { Transfers } from "./transfers.ts";

const MB = 1024 * 1024;
const MAX_FILES = 100_000;
/** After this, what a failure left is cleared away behind the answer. */
const CLEAN_UP_MS = 3000;

export interface WriterParts {
  store: Store;
  settings: Settings;
  table: FileTable;
  scratch: Scratch;
  storage(): Promise<Storage>;
}

interface WriteOptions {
  signal?: AbortSignal;
  /** If the owner has a file with this digest by the time that this one is whole, that one stands for it. */
  digest?: string;
}

const tooLarge = (message: string) => new DispatchError("TOO_LARGE", message);

export class FileWriter {
  readonly #transfers = new Transfers("being stored");

  constructor(private readonly parts: WriterParts) {}

  /** A place for a file that someone else will upload. */
  async request(owner: string): Promise<FileRow> {
    const { table, storage } = this.parts;
    await storage();
    const row = this.#newRow(owner, "requested");
    await table.add(row);
    await this.#reserve(row, 0).catch(async (error) => {
      await table.forget([row.id]);
      throw error;
    });
    return row;
  }

  async create(owner: string, file: NewFile, source: FileSource, options: WriteOptions = {}): Promise<FileRow> {
    const storage = await this.parts.storage();
    this.#requireSize(file.size ?? 0);
    const row = { ...this.#newRow(owner, "writing"), ...(await this.#labelOf(file)) };
    const leave = this.#transfers.enter(owner);
    let stored: FileRow | undefined;
    try {
      await this.parts.table.add(row);
      stored = await this.#write(row, file, source, options);
      return stored;
    } finally {
      if (stored?.id !== row.id) await within(CLEAN_UP_MS, this.#discard(row, storage));
      leave();
    }
  }

  /** A request is filled once. After a failure it can be tried again. */
  async fill(request: FileRow, file: NewFile, source: FileSource): Promise<FileRow> {
    const { table, store } = this.parts;
    const storage = await this.parts.storage();
    this.#requireSize(file.size ?? 0);
    const claim = { ...(await this.#labelOf(file)), state: "writing", process: store.process } as const;
    if (!(await table.change({ id: request.id, state: "requested" }, claim)))
      throw new DispatchError("CONFLICT", "This link has been used already. Ask for another.");
    const row = { ...request, ...claim };
    let leave: (() => void) | undefined;
    try {
      leave = this.#transfers.enter(row.owner);
      return await this.#write(row, file, source, {});
    } catch (error) {
      await within(CLEAN_UP_MS, this.#reopen(row, storage));
      throw error;
    } finally {
      leave?.();
    }
  }

  #newRow(owner: string, state: FileRow["state"]): FileRow {
    const [id, secret] = [`file_${randomBytes(12).toString("hex")}`, randomBytes(24).toString("base64url")];
    const blank = { name: "", content_type: "", size: 0, digest: null };
    const manifest = this.parts.settings.manifestName;
    return { id, manifest, owner, ...blank, secret, state, process: this.parts.store.process, created_at: Date.now() };
  }

  async #labelOf(file: NewFile) {
    const { name, contentType } = await completeLabel(file);
    return { name, content_type: contentType };
  }

  async #write(row: FileRow, file: NewFile, source: FileSource, { signal, digest }: WriteOptions): Promise<FileRow> {
    const { table, scratch, storage } = this.parts;
    const promised = file.size ?? 0;
    await this.#reserve(row, promised);
    const folder = await scratch.newFolder(promised);
    try {
      const path = join(folder, row.id);
      const quotas = file.mayBeRepeat ? 2 : 1;
      const onProgress = async (size: number) => (size > promised ? this.#reserve(row, size, quotas) : undefined);
      const size = await scratch.write(path, this.#limited(source, signal), onProgress);
      if (size > promised) await this.#reserve(row, size);
      await (await storage()).put(row.id, path, size, signal);
      if (signal?.aborted) throw cancellation(signal.reason);
      const ready = await table.markReady({ ...row, size, digest: digest ?? null });
      if (ready) return ready;
      throw new DispatchError("STORE_UNAVAILABLE", "The file was cleared away while it was written. Try again.");
    } finally {
      await scratch.remove(folder);
    }
  }

  async *#limited(source: FileSource, signal?: AbortSignal): FileSource {
    let size = 0;
    for await (const chunk of source) {
      if (signal?.aborted) throw cancellation(signal.reason);
      size += chunk.length;
      this.#requireSize(size);
      yield chunk;
    }
  }

  #requireSize(size: number): void {
    const { maxFileMb } = this.parts.settings;
    if (size > maxFileMb * MB) throw tooLarge(`The file is over ${maxFileMb} MB, which is SKILLS_MAX_FILE_MB.`);
  }

  async #reserve(row: FileRow, size: number, quotas = 1): Promise<void> {
    const { fileQuotaMb } = this.parts.settings;
    const passed = await this.parts.table.reserve(row, size, { bytes: quotas * fileQuotaMb * MB, count: MAX_FILES });
    const remedy = "Delete some, or wait for them to expire.";
    if (passed === "bytes")
      throw tooLarge(`This caller's files would pass ${fileQuotaMb} MB, its SKILLS_FILE_QUOTA_MB. ${remedy}`);
    if (passed === "count") throw tooLarge(`This caller has ${MAX_FILES} files. ${remedy}`);
  }

  /** The row goes last, so that a crash leaves no bytes that nothing knows of. It never rejects. */
  async #discard({ id }: FileRow, storage: Storage): Promise<void> {
    const { table, store } = this.parts;
    await store.persist(() => table.change({ id }, { state: "removed", size: 0 }));
    await storage
      .remove(id)
      .then(() => table.forget([id]))
      .catch(() => {});
  }

  /** The bytes go first, or they might be those of the next try. It never rejects. */
  async #reopen({ id }: FileRow, storage: Storage): Promise<void> {
    const { table, store } = this.parts;
    await storage.remove(id).catch(() => {});
    await store.persist(() => table.markRequested(id));
  }
}
