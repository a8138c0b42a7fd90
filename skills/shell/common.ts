import { mkdir, stat } from "node:fs/promises";
import { resolve } from "node:path";
import { type SkillContext, SkillError } from "skill-dispatcher";

/** Starts from the workspace, but is not confined to it: a shell can go anywhere. */
export async function workingFolder(
  workdir: string | undefined,
  { paths }: Pick<SkillContext, "paths">,
): Promise<string> {
  await mkdir(paths.workspace, { recursive: true });
  const folder = resolve(paths.workspace, workdir ?? ".");
  if ((await stat(folder).catch(() => undefined))?.isDirectory()) return folder;
  throw new SkillError(`The workdir "${workdir}" is not a folder.`);
}

/** The end of a program's output, however much it prints. */
export class Tail {
  #text = "";
  #dropped = 0;

  constructor(private readonly length: number) {}

  add(text: string): void {
    const all = this.#text + text;
    let kept = all.slice(-this.length);
    // A model is shown the text as JSON, in which quotes and control characters take more room.
    while (JSON.stringify(kept).length > this.length + 2) kept = kept.slice(Math.ceil(kept.length / 20));
    this.#text = kept.replace(/^[\udc00-\udfff]/, "");
    this.#dropped += all.length - this.#text.length;
  }

  toString(): string {
    return this.#dropped > 0
      ? `[The first ${this.#dropped} characters are cut. To see them, send the output to a file.]\n${this.#text}`
      : this.#text;
  }
}
