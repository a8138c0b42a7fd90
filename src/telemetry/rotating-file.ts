import { closeSync, existsSync, fstatSync, mkdirSync, openSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import type { Log } from "../core/values/types.ts";
import { messageOf } from "../util/text.ts";

const FLUSH_MS = 100;
const BUFFER_BYTES = 256 * 1024;
const BLOCK_BYTES = 256 * 1024;
const FILES_KEPT = 5;

/**
 * Buffered lines in numbered files, which several processes may share: each write appends whole lines, and rotation
 * starts the next number rather than rename a file that another process may hold open.
 */
export class RotatingFile {
  /** Bytes rather than a string, whose pieces would live long enough to burden the collector. */
  #buffer = Buffer.allocUnsafe(BUFFER_BYTES);
  #length = 0;
  #timer?: NodeJS.Timeout;
  #descriptor?: number;
  #failing = false;

  constructor(
    private readonly folder: string,
    private readonly maxBytes: number,
    private readonly log: Log,
    private readonly of: "call" | "token",
  ) {}

  append(line: string): void {
    const mostBytes = 3 * line.length;
    if (this.#length + mostBytes > this.#buffer.length) this.flush();
    if (mostBytes > this.#buffer.length) this.#buffer = Buffer.allocUnsafe(mostBytes);
    this.#length += this.#buffer.write(line, this.#length);
    if (this.#length >= this.maxBytes) this.flush();
    else this.#timer ??= setTimeout(() => this.flush(), FLUSH_MS);
  }

  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const lines = this.#buffer.subarray(0, this.#length);
    this.#length = 0;
    if (lines.length === 0) return;
    try {
      // A write that failed may have left half a line.
      writeFileSync(this.#current(), this.#failing ? `\n${lines}` : lines);
      if (this.#failing) this.log.info(`The ${this.of} log is being written again.`);
      this.#failing = false;
    } catch (error) {
      if (!this.#failing)
        this.log.error(`Cannot write the ${this.of} log, so ${this.of}s go unlogged: ${messageOf(error)}`);
      this.#failing = true;
    }
  }

  close(): void {
    this.flush();
    this.#closeFile();
  }

  /** What any process wrote, newest first, in blocks of whole lines. */
  async *blocks(): AsyncIterable<string> {
    this.flush();
    for (const number of this.#numbers().toReversed()) {
      const file = await open(this.#path(number)).catch(() => undefined);
      if (!file) return;
      try {
        // The start of a block belongs to a line that begins in the one before.
        let rest = Buffer.alloc(0);
        for (let end = (await file.stat()).size; end > 0; end -= BLOCK_BYTES) {
          const start = Math.max(0, end - BLOCK_BYTES);
          const { buffer } = await file.read(Buffer.alloc(end - start), 0, end - start, start);
          const bytes = Buffer.concat([buffer, rest]);
          const firstLine = start === 0 ? 0 : bytes.indexOf("\n") + 1 || bytes.length;
          rest = bytes.subarray(0, firstLine);
          yield bytes.toString("utf8", firstLine);
        }
      } finally {
        await file.close();
      }
    }
  }

  #current(): number {
    const hasRoom = (descriptor: number) => {
      const { size, nlink } = fstatSync(descriptor);
      return size < this.maxBytes && nlink > 0;
    };
    if (this.#descriptor !== undefined && hasRoom(this.#descriptor)) return this.#descriptor;
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    const numbers = this.#numbers();
    for (let number = numbers.at(-1) ?? 1; ; number++) {
      this.#closeFile();
      this.#descriptor = openSync(this.#path(number), "a");
      if (!hasRoom(this.#descriptor)) continue;
      for (const old of numbers) if (old <= number - FILES_KEPT) rmSync(this.#path(old), { force: true });
      return this.#descriptor;
    }
  }

  #closeFile(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }

  #path(number: number): string {
    return join(this.folder, `${this.of}s-${String(number).padStart(6, "0")}.jsonl`);
  }

  #numbers(): number[] {
    const names = existsSync(this.folder) ? readdirSync(this.folder) : [];
    return names
      .flatMap((name) => new RegExp(`^${this.of}s-(\\d+)\\.jsonl$`).exec(name)?.slice(1).map(Number) ?? [])
      .sort((a, b) => a - b);
  }
}
