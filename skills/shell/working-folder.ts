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
