import type { Sources } from "../util/sources.ts";
import { moduleUrl } from "./module-url.ts";

/** One version of one file. */
export class ModuleVersion {
  readonly imports = new Set<ModuleVersion>();
  /** It must not be handed out again, since an import of its own failed. */
  spent = false;

  constructor(
    readonly file: string,
    readonly number: number,
    /** The file itself, the paths by which it reached its imports, and what it `require`d. */
    readonly sources: Sources,
  ) {}

  get url(): string {
    return moduleUrl(this.file, this.number);
  }

  /** Itself, and then all that it imports, however indirectly. */
  closure(): Set<ModuleVersion> {
    const versions = new Set<ModuleVersion>([this]);
    for (const { imports } of versions) for (const imported of imports) versions.add(imported);
    return versions;
  }
}
