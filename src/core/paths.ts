import { hash } from "node:crypto";
import { join } from "node:path";
import { type Caller, isTenant } from "./origin.ts";
import type { Paths } from "./types.ts";

/** A tenant has a workspace of its own, outside the one that other callers share. */
export function pathsFor(paths: Paths, caller: Caller): Paths {
  if (!isTenant(caller)) return paths;
  // A name may hold any character, and some file systems do not tell cases apart.
  const folder = hash("sha256", caller.name).slice(0, 32);
  return Object.freeze({ ...paths, workspace: join(paths.data, "workspaces", folder) });
}
