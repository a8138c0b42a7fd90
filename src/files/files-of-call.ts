import { stat } from "node:fs/promises";
import { join } from "node:path";
import type { IncomingCall } from "../core/call/call.ts";
import type { CallFiles, FileSource, LocalFile, NewFile } from "../core/call/call-files.ts";
import { DispatchError } from "../core/call/errors.ts";
import { cancellation } from "../core/call/lifetime.ts";
import { runningJobIn } from "../core/call/mode.ts";
import type { FileReference } from "../core/values/file.ts";
import { replaceAll, type Secrets } from "../core/values/secrets.ts";
import type { FileRow } from "../store/tables.ts";
import { withoutSecrets } from "./blank-out.ts";
import { type Files, infoOf } from "./files.ts";
import { damagedBytes } from "./storage.ts";

/** A call and those above it. Any of them may be a job, or become one, and then keeps the files that this one uses. */
export function lineageOf({ id, request }: IncomingCall): string[] {
  const parentJob = runningJobIn(request)?.describe().parentId;
  return [id, ...(request.parent ? lineageOf(request.parent.call) : []), ...(parentJob ? [parentJob] : [])];
}

/** Many programs read "%d", "[0]" or "@" in a path as an instruction. */
const plainName = (name: string) => name.replace(/[^\p{L}\p{N}._-]/gu, "_");

/** To a call that has begun, its storage is one more thing that it needs and that is down. A job then waits for it. */
function asOutage(error: unknown): never {
  const isOutage = error instanceof DispatchError && error.code === "STORE_UNAVAILABLE";
  throw isOutage ? new DispatchError("SKILL_UNAVAILABLE", error.message) : error;
}

/** Remembers what has worked. */
function cached<Value>(find: (id: string) => Promise<Value>): (id: string) => Promise<Value> {
  const known = new Map<string, Promise<Value>>();
  return (id) => {
    const forget = (error: unknown) => {
      known.delete(id);
      return asOutage(error);
    };
    if (!known.has(id)) known.set(id, find(id).catch(forget));
    return known.get(id) as Promise<Value>;
  };
}

export class FilesOfCall implements CallFiles {
  readonly #stop = new AbortController();
  readonly #folders: string[] = [];

  constructor(
    private readonly files: Files,
    private readonly secrets: Secrets,
    private readonly call: IncomingCall,
  ) {
    if (call.lifetime.ended) this.release();
    else call.lifetime.whenAborted((reason) => this.#stop.abort(reason));
  }

  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  readonly open = cached(async (id): Promise<LocalFile> => {
    const row = await this.#use(id);
    const path = (await this.files.storage()).pathOf(id);
    if (path && (await stat(path).catch(() => undefined))?.size !== row.size) throw damagedBytes();
    return { ...infoOf(row), path: path ?? (await this.#copy(row)) };
  });

  readonly copyOf = cached(async (id) => this.#copy(await this.#use(id)));

  async create(
    { name, contentType, size, secrets = [], mayBeRepeat }: NewFile,
    source: FileSource,
  ): Promise<FileReference> {
    this.#requireRunning();
    const hidden = [...this.secrets.inResults, ...secrets];
    const shown = (text: string | undefined) => text && replaceAll(`${text}`, hidden);
    const file = { name: shown(name), contentType: shown(contentType), size, mayBeRepeat };
    const { origin } = this.call.request;
    const made = await this.files.create(origin, file, withoutSecrets(source, hidden), this.signal).catch(asOutage);
    await this.files.table.noteUses([made.fileId], lineageOf(this.call)).catch(asOutage);
    return made;
  }

  async discard(id: string): Promise<void> {
    await this.files.table.change({ id }, { state: "removed" });
    await this.files.clearAway([id]);
  }

  release(): void {
    this.#stop.abort();
    for (const folder of this.#folders.splice(0)) void this.files.scratch.remove(folder);
  }

  #requireRunning(): void {
    if (this.signal.aborted) throw cancellation(this.signal.reason);
  }

  async #use(id: string): Promise<FileRow> {
    const row = await this.files.own(this.call.request.origin.caller, id);
    await this.files.table.noteUses([id], lineageOf(this.call));
    return row;
  }

  async #copy(row: FileRow): Promise<string> {
    const { scratch } = this.files;
    const folder = await scratch.newFolder(row.size);
    const path = join(folder, plainName(row.name));
    try {
      const bytes = await this.files.read(row, this.signal);
      await scratch.write(path, bytes).finally(() => bytes.destroy());
      this.#requireRunning();
    } catch (error) {
      await scratch.remove(folder);
      this.#requireRunning();
      throw error;
    }
    this.#folders.push(folder);
    return path;
  }
}
