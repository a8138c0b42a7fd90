// A path that was found to be inside the workspace may lead elsewhere a moment later, if another process swaps a folder
// for a link. So what counts is where the thing that was opened really is.
import { existsSync } from "node:fs";
import { constants, type FileHandle, lstat, mkdir, open, readlink, realpath } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { SkillError } from "skill-dispatcher";
import type { WorkspacePath } from "./workspace.ts";

/** On Linux, this folder has a link to each open file. */
const OPEN_FILES = existsSync("/proc/self/fd") ? "/proc/self/fd" : undefined;

const moved = ({ shown }: WorkspacePath) =>
  new SkillError(`"${shown}" was moved while it was being opened. Try again.`);

/** Without OPEN_FILES it can only check the path again, which a precisely timed swap can defeat. */
async function isAt(handle: FileHandle, real: string): Promise<boolean> {
  if (OPEN_FILES) return [real, `${real} (deleted)`].includes(await readlink(`${OPEN_FILES}/${handle.fd}`));
  const [opened, found] = [await handle.stat(), await lstat(real)];
  return opened.ino === found.ino && (await realpath(real)) === real;
}

async function openAt(real: string, flags: number, target: WorkspacePath): Promise<FileHandle> {
  // Opening a pipe would otherwise block for ever.
  const handle = await open(real, flags | constants.O_RDONLY | constants.O_NONBLOCK);
  if (await isAt(handle, real).catch(() => false)) return handle;
  await handle.close();
  throw moved(target);
}

/** Opens a regular file for reading, and closes it after `work`. */
export async function withFile<T>(target: WorkspacePath, work: (file: FileHandle) => Promise<T>, maxBytes = Infinity) {
  const file = await openAt(target.real, 0, target);
  try {
    const stats = await file.stat();
    if (stats.isDirectory()) throw new SkillError(`"${target.shown}" is a folder. Use list_directory.`);
    if (!stats.isFile()) throw new SkillError(`"${target.shown}" is not a regular file.`);
    if (stats.size > maxBytes)
      throw new SkillError(`"${target.shown}" is over ${maxBytes} bytes, which is too large for this.`);
    return await work(file);
  } finally {
    await file.close();
  }
}

/** Gives `work` a path to the opened folder that stays valid even if the folder is renamed or replaced. */
export async function withFolder<T>(
  real: string,
  target: WorkspacePath,
  work: (folder: string) => Promise<T>,
): Promise<T> {
  if (!OPEN_FILES) {
    if ((await realpath(real)) !== real) throw moved(target);
    return work(real);
  }
  const folder = await openAt(real, constants.O_DIRECTORY, target);
  try {
    return await work(`${OPEN_FILES}/${folder.fd}`);
  } finally {
    await folder.close();
  }
}

/** Creates a folder and its parents, each inside a parent whose location has been verified. */
export async function makeFolder(real: string, target: WorkspacePath): Promise<void> {
  if (existsSync(real)) return;
  await makeFolder(dirname(real), target);
  await withFolder(dirname(real), target, (parent) => mkdir(join(parent, basename(real)))).catch((error) => {
    if (error.code !== "EEXIST") throw error;
  });
}
