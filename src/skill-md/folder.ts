import { hash } from "node:crypto";
import { constants } from "node:fs";
import { open, readdir, realpath, stat } from "node:fs/promises";
import { join, relative, sep } from "node:path";
import { SkillError } from "../core/call/errors.ts";
import type { FolderFile, SkillFolder } from "../core/registry/published.ts";
import type { JsonObject } from "../util/json.ts";
import { signatureOf } from "../util/sources.ts";
import { clip, didYouMean } from "../util/text.ts";
import { SKILL_FILE } from "./skill-markdown.ts";

/** The limits that MCP's Skills extension requires clients to support. */
export const MAX_FILES = 512;
export const MAX_BYTES = 16 * 1024 * 1024;
const MAX_SCANNED = 5000;
const PRIVATE = /^(\.|node_modules$|__pycache__$)/;
const BYTE_ORDER_MARK = Buffer.from("\uFEFF");

/** The files of one Agent Skill, as they are on disk now. Nothing outside it, and nothing hidden, is ever read. */
export class Folder implements SkillFolder {
  readonly #fingerprints = new Map<string, { signature: string; sha256: string; hasBom: boolean }>();

  constructor(
    private readonly path: string,
    readonly frontmatter: JsonObject,
  ) {}

  async files(): Promise<FolderFile[]> {
    return (await this.scan()).files;
  }

  /** Lists the files breadth first. `isComplete` is false if a limit left some out. */
  async scan(): Promise<{ files: FolderFile[]; isComplete: boolean }> {
    const files: FolderFile[] = [];
    let bytesLeft = MAX_BYTES;
    let isComplete = true;
    let scanned = 0;
    for await (const path of this.#walk()) {
      if (++scanned > MAX_SCANNED) return { files, isComplete: false };
      const stats = await this.#statInside(path);
      if (!stats?.isFile()) continue;
      if (files.length === MAX_FILES) return { files, isComplete: false };
      if (stats.size > bytesLeft) isComplete = false;
      else {
        files.push({ path, size: stats.size });
        bytesLeft -= stats.size;
      }
    }
    return { files, isComplete };
  }

  async read(wanted: string): Promise<Buffer> {
    const paths = (await this.files()).map(({ path }) => path);
    const normalize = (path: string) => path.replaceAll("\\", "/").replace(/^\.\//, "").normalize();
    const path = paths.find((each) => each === wanted) ?? paths.find((each) => normalize(each) === normalize(wanted));
    if (path) return this.#readListed(path);
    const advice = didYouMean(wanted, paths) || ' Call it with no "file" for the list.';
    throw new SkillError(`This skill has no file ${JSON.stringify(clip(wanted, 200))}.${advice}`);
  }

  async fingerprint(path: string): Promise<{ sha256: string; hasBom: boolean }> {
    const signature = signatureOf(join(this.path, path));
    const known = this.#fingerprints.get(path);
    if (known?.signature === signature) return known;
    const bytes = await this.#readListed(path);
    const fresh = { signature, sha256: hash("sha256", bytes), hasBom: bytes.subarray(0, 3).equals(BYTE_ORDER_MARK) };
    if (this.#fingerprints.size > 2 * MAX_FILES) this.#fingerprints.clear();
    this.#fingerprints.set(path, fresh);
    return fresh;
  }

  async *#walk(): AsyncIterable<string> {
    yield SKILL_FILE;
    const folders = [""];
    for (const folder of folders) {
      const entries = await readdir(join(this.path, folder), { withFileTypes: true }).catch(() => []);
      for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
        const path = folder + entry.name;
        if (PRIVATE.test(entry.name) || path === SKILL_FILE) continue;
        if (entry.isDirectory()) folders.push(`${path}/`);
        yield path;
      }
    }
  }

  /**
   * Undefined for a symlink that leads outside the folder or to a hidden file. `..<digit>` is allowed, since Kubernetes
   * keeps a volume's files there.
   */
  async #statInside(path: string) {
    try {
      const real = await realpath(join(this.path, path));
      const steps = relative(await realpath(this.path), real).split(sep);
      const isInside = steps.every((step) => !PRIVATE.test(step) || /^\.\.\d/.test(step));
      // The manifest names SKILL.md explicitly, so it may be a symlink to anywhere.
      return isInside || path === SKILL_FILE ? await stat(real) : undefined;
    } catch {
      return undefined;
    }
  }

  /** Checks what was opened, since a link may have been swapped in since the listing. */
  async #readListed(path: string): Promise<Buffer> {
    const changed = () => new SkillError(`"${path}" cannot be read, or has just changed. Try again.`);
    const file = await open(join(this.path, path), constants.O_RDONLY | constants.O_NONBLOCK).catch(() => undefined);
    if (!file) throw changed();
    try {
      const [opened, inside] = [await file.stat(), await this.#statInside(path)];
      if (opened.ino !== inside?.ino || opened.dev !== inside.dev || !opened.isFile() || opened.size > MAX_BYTES)
        throw changed();
      return await file.readFile();
    } finally {
      await file.close();
    }
  }
}
