import { Listeners } from "../../util/listeners.ts";
import { DispatchError } from "../call/errors.ts";
import { HookList } from "../call/hook-list.ts";
import type { Caller } from "../call/origin.ts";
import type { Family, Layer } from "./layer.ts";
import type { OwnSkills, SavedSkillSource } from "./saved-source.ts";
import { Scope } from "./scope.ts";
import { isTriggerName } from "./trigger.ts";
import type { View } from "./view.ts";

/** The pack is known by its code, since an override or a prefix may have renamed it. */
export const savesSkills = (record: object): boolean =>
  "entry" in record && `${record.entry}`.endsWith("skills/saved/saved-skills.ts:save_skill");

export const runsCode = (record: object): boolean =>
  "entry" in record && `${record.entry}`.endsWith("skills/code/run-code.ts:run_code");

/** A scope with one caller's saved skills on top. They stay in memory for as long as it is held. */
class CallerScope extends Scope {
  #own?: OwnSkills;

  constructor(
    private readonly registry: Registry,
    private readonly base: Scope,
    private readonly caller: Caller,
  ) {
    super(base, base.layer.id);
  }

  /** A reload may bring the pack after this scope was made. */
  get #skills(): OwnSkills | undefined {
    this.#own ??= this.registry.saved?.of(this.caller);
    return this.#own;
  }

  override get shared(): Scope {
    return this.base;
  }

  override view(): View {
    const view = this.base.view();
    return this.#skills?.over(view) ?? view;
  }

  override refresh(): Promise<void> | undefined {
    return this.#skills?.catchUp(this.base.view());
  }

  override watch(listener: () => void): () => void {
    const undo = [super.watch(listener), this.registry.savedChanges.add(listener)];
    return () => {
      for (const stop of undo) stop();
    };
  }
}

/** The global skills, the scopes that the manifest names, and the hooks around them all. */
export class Registry {
  readonly root = new Scope();
  readonly hooks = new HookList();
  readonly named = new Map<string, Scope>();
  /** The name prefixes of sources that are still listing their skills for the first time. */
  pendingPrefixes: string[] = [];
  /** The name prefixes of all sources whose skills are unknown: those pending, and those that failed to list. */
  unknownPrefixes: string[] = [];
  /** Absent until a manifest has the pack that saves skills. */
  saved?: SavedSkillSource;
  /** Apart from `root.changes`, whose listeners work over the whole catalog. */
  readonly savedChanges = new Listeners();

  /**
   * The error for a call that needs these missing skills, if a source may still provide one. The call must not start,
   * since that skill may require approval.
   */
  unavailableError(missing: readonly string[]): DispatchError | undefined {
    const name = missing.find((each) => this.unknownPrefixes.some((prefix) => each.startsWith(prefix)));
    if (name === undefined) return undefined;
    const message = `The server of "${name}" has not listed its tools, so nothing was done. Try again later; /status has the cause.`;
    return new DispatchError("SKILL_UNAVAILABLE", message, { retryAfterSeconds: 5 });
  }

  /** Whether one of these skills, or any skill if none is named, may come from a source that is still listing. */
  isPending(names?: readonly string[]): boolean {
    return this.pendingPrefixes.some((prefix) => names?.some((name) => name.startsWith(prefix)) ?? true);
  }

  /** Resolves once `isPending` is false. The sources enforce the timeout. */
  async whenListed(names?: readonly string[]): Promise<void> {
    while (this.isPending(names)) await this.root.changes.next();
  }

  /** The root, and then the scopes of the manifest. */
  get scopes(): Scope[] {
    return [this.root, ...this.named.values()];
  }

  /** Of every scope, internal ones too. */
  allFamilies(): Family[] {
    return this.scopes.flatMap(({ layer }) => [...layer.families()]);
  }

  /** The global layer, or that of one of the manifest's scopes. */
  layer(id: string): Layer | undefined {
    return id === "" ? this.root.layer : this.named.get(id)?.layer;
  }

  scopeOf(caller: Pick<Caller, "admin" | "scope"> & { name?: string }): Scope {
    const scope = this.scope(caller.scope);
    return isTriggerName(caller.name) ? scope.forTriggers() : scope.for(caller);
  }

  /** What a caller sees in a scope, with the skills that it has saved. */
  withSaved(scope: Scope, caller: Caller): Scope {
    return this.saved ? this.followSaved(scope, caller) : scope;
  }

  /** The same, for a stream or a connection, which may last until a reload brings the pack. */
  followSaved(scope: Scope, caller: Caller): Scope {
    return new CallerScope(this, scope, caller);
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
