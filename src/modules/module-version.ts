import type { Sources } from "../util/sources.ts";
import { moduleUrl } from "./module-url.ts";

/** One version of one file. */
export class ModuleVersion {
  readonly imports = new Set<ModuleVersion>();
  /** One of its imports failed, so this version must not be reused. */
  failed = false;

  constructor(
    readonly file: string,
    readonly number: number,
    /** The file itself, the paths by which it reached its imports, and what it `require`d. */
    readonly sources: Sources,
  ) {}

  get url(): string {
    return moduleUrl(this.file, this.number);
  }

  /** This module, followed by its transitive imports. */
  closure(): Set<ModuleVersion> {
    const versions = new Set<ModuleVersion>([this]);
    for (const { imports } of versions) for (const imported of imports) versions.add(imported);
    return versions;
  }
}
