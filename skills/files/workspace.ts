import { mkdir, readlink, realpath } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { type SkillContext, SkillError } from "skill-dispatcher";

export type FileContext = SkillContext<{ allowServiceFiles?: boolean } | undefined>;

const MAX_LINKS = 40;
const CAUSES: Record<string, string> = {
  ENOENT: "does not exist. Use list_directory or glob to see what does",
  ENOTDIR: "is not a folder, or is inside something that is not",
  EACCES: "may not be accessed by this service",
  EPERM: "may not be changed by this service",
  ENXIO: "is not a regular file",
  ELOOP: "is a link that leads to itself",
  ENAMETOOLONG: "is too long a name",
  ENOSPC: "cannot be written, because the disk is full",
};

function contains(folder: string, path: string): boolean {
  const step = relative(folder, path);
  return step.split(sep)[0] !== ".." && !isAbsolute(step);
}

/** Where a path really leads, even if nothing is there yet. A write would follow a dangling link, so this does too. */
async function realTarget(path: string, links = 0): Promise<string> {
  const real = await realpath(path).catch(() => undefined);
  if (real) return real;
  const inRealParent = join(await realTarget(dirname(path), links), basename(path));
  const link = await readlink(inRealParent).catch(() => undefined);
  if (link !== undefined && links > MAX_LINKS) throw Object.assign(new Error(), { code: "ELOOP" });
  return link === undefined ? inRealParent : realTarget(resolve(dirname(inRealParent), link), links + 1);
}

/** A path that has been verified to be inside the workspace. */
export interface WorkspacePath {
  real: string;
  /** Relative to the workspace, for results. */
  shown: string;
  show(real: string): string;
  /** The service's `.env`, secrets and data folder, which listings and searches must skip. */
  isPrivate(real: string): boolean;
}

/**
 * Lower-cased, since some file systems are case-insensitive. Kubernetes keeps each version of a mounted file in a
 * folder whose name begins with two dots, so those are left out, and all versions compare as one.
 */
const comparable = (real: string): string =>
  real
    .toLowerCase()
    .split(sep)
    .filter((name) => !name.startsWith(".."))
    .join(sep);

async function privatePaths({ paths, config, secretFiles }: FileContext): Promise<string[]> {
  const own = config?.allowServiceFiles ? [join(paths.data, "encryption.key")] : [join(paths.root, ".env"), paths.data];
  return Promise.all([...own, ...(await secretFiles())].map((path) => realTarget(path)));
}

async function locate(path: string, ctx: FileContext): Promise<WorkspacePath> {
  if (path.includes("\0")) throw new SkillError("A path cannot hold a NUL character.");
  await mkdir(ctx.paths.workspace, { recursive: true });
  const workspace = await realpath(ctx.paths.workspace);
  const real = await realTarget(resolve(workspace, path));
  if (!contains(workspace, real))
    throw new SkillError(`"${path}" is outside the workspace. Use a path inside it, such as "notes/a.txt".`);
  const hidden = (await privatePaths(ctx)).filter((target) => contains(workspace, target)).map(comparable);
  const isPrivate = (other: string) => hidden.some((target) => contains(target, comparable(other)));
  if (isPrivate(real)) throw new SkillError(`"${path}" belongs to the service and is out of reach.`);
  const show = (other: string) => relative(workspace, other).replaceAll(sep, "/") || ".";
  return { real, shown: show(real), show, isPrivate };
}

/** Confines a path, and puts the file system's failures in words that a model can act on. */
export async function inWorkspace<T>(
  path: string,
  ctx: FileContext,
  work: (target: WorkspacePath) => Promise<T>,
): Promise<T> {
  try {
    return await work(await locate(path, ctx));
  } catch (error) {
    const cause = CAUSES[`${(error as NodeJS.ErrnoException).code}`];
    throw cause ? new SkillError(`"${path.slice(0, 300)}" ${cause}.`) : error;
  }
}

export const notUtf8 = ({ shown }: WorkspacePath) =>
  new SkillError(`"${shown}" is not UTF-8 text; it may be GBK or UTF-16. Convert it first.`);

export const isUtf16 = (start: Buffer): boolean => /^(fffe|feff)/.test(start.toString("hex", 0, 2));

/** Judges by a file's first bytes. */
export function refuseBinary(start: Buffer, target: WorkspacePath): void {
  if (isUtf16(start)) throw notUtf8(target);
  if (start.includes(0))
    throw new SkillError(`"${target.shown}" is a binary file, not text. For an image, use read_image.`);
}
