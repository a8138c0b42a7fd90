import { Scope } from "./scope.ts";

/** The global skills, and the scopes that the manifest names. */
export class Registry {
  readonly root = new Scope();
  readonly named = new Map<string, Scope>();

  /** A name that the manifest does not define sees nothing, until a reload defines it. */
  scope(name: string | undefined): Scope {
    if (name === undefined) return this.root;
    let scope = this.named.get(name);
    if (!scope) {
      scope = new Scope(this.root, name);
      scope.replaceFilters({ allow: [] });
      this.named.set(name, scope);
    }
    return scope;
  }
}
