import { hash } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Caller } from "../../core/call/origin.ts";
import type { Paths } from "../../core/values/types.ts";

/** Creates the folder on first use, since callers are not known in advance. */
function ownWorkspace({ data }: Paths, { name }: Caller): string {
  // A name may hold any character, and some file systems do not tell cases apart.
  const folder = join(data, "workspaces", hash("sha256", name).slice(0, 32));
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  } catch {
    // A handler that writes there gets the cause, and one that does not needs no folder.
  }
  return folder;
}

/** A caller with claims is one of many users, and has a workspace outside the one that other callers share. */
export function pathsFor(paths: Paths, caller: Caller): Paths {
  if (caller.claims === undefined || caller.admin) return paths;
  return Object.freeze({
    ...paths,
    get workspace() {
      return ownWorkspace(paths, caller);
    },
  });
}
