import { statSync } from "node:fs";

/** The files that something was built from, each with its signature at that time. */
export type Sources = Map<string, string>;

/** Differs after an edit, a save by rename, or the swap of a link anywhere on the way to the file. */
export function signatureOf(path: string): string {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : "missing";
  } catch {
    return "unreadable";
  }
}

export const sourcesOf = (paths: string[]): Sources => new Map(paths.map((path) => [path, signatureOf(path)]));

/** Makes `path` count as changed, whatever is on disk. */
export const markChanged = (sources: Sources, path: string): void => void sources.set(path, "outdated");

export function hasChanged(sources: Iterable<[string, string]>): boolean {
  for (const [path, signature] of sources) if (signatureOf(path) !== signature) return true;
  return false;
}

export function isFile(path: string): boolean {
  try {
    return statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;
  } catch {
    return false;
  }
}
