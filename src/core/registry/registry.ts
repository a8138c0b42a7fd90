import { DispatchError } from "../call/errors.ts";
import { HookList } from "../call/hook-list.ts";
import type { Caller } from "../call/origin.ts";
import type { Layer } from "./layer.ts";
import { Scope } from "./scope.ts";

/** The global skills, the scopes that the manifest names, and the hooks around them all. */
export class Registry {
  readonly root = new Scope();
  readonly hooks = new HookList();
  readonly named = new Map<string, Scope>();
  /** How the names begin of the skills that a source is about to offer for the first time. */
  awaitedPrefixes: string[] = [];
  /** The same for all that are not known, those of a source that has failed to list them too. */
  unknownPrefixes: string[] = [];

  /** For a call that needs these skills, which are missing. It must not begin while one of them, and its approval, may yet come. */
  outageOf(missing: readonly string[]): DispatchError | undefined {
    const name = missing.find((each) => this.unknownPrefixes.some((prefix) => each.startsWith(prefix)));
    if (name === undefined) return undefined;
    const message = `The server of "${name}" has not listed its tools, so nothing was done. Try again later; /status has the cause.`;
    return new DispatchError("SKILL_UNAVAILABLE", message, { retryAfterSeconds: 5 });
  }

  /** Whether one of these skills, or else any skill, is about to be offered. */
  awaits(names?: readonly string[]): boolean {
    return this.awaitedPrefixes.some((prefix) => names?.some((name) => name.startsWith(prefix)) ?? true);
  }

  /** Resolves once `awaits` is false. Sources set the limit to that. */
  async arrivalOf(names?: readonly string[]): Promise<void> {
    while (this.awaits(names)) await this.root.changes.next();
  }

  /** The global layer, or that of one of the manifest's scopes. */
  layer(id: string): Layer | undefined {
    return id === "" ? this.root.layer : this.named.get(id)?.layer;
  }

  scopeOf(caller: Pick<Caller, "admin" | "scope">): Scope {
    return this.scope(caller.scope).for(caller);
  }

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
