import type { Caller, Origin } from "../core/call/origin.ts";
import type { Family, Layer } from "../core/registry/layer.ts";
import type { Registry } from "../core/registry/registry.ts";
import type { OwnSkills, SavedSkillSource } from "../core/registry/saved-source.ts";
import { View } from "../core/registry/view.ts";
import { ExpandedViews, OwnView } from "./own-view.ts";
import type { Owner, Owners } from "./owners.ts";
import { sandboxIn } from "./pack.ts";

/** A view that was narrowed, or that an author granted, has only the skills that were put in it. */
const admitsSaved = (view: View) =>
  view instanceof OwnView || (view.latest !== undefined && sandboxIn(view) !== undefined);

/** Puts each caller's saved skills on top of the view that its scope shares with others. */
export class SavedViews implements SavedSkillSource {
  readonly #expanded = new ExpandedViews();
  readonly #whole = new WeakMap<Owner, WeakMap<View, { revision: number; view: View }>>();

  constructor(
    private readonly registry: Registry,
    private readonly owners: Owners,
    private readonly keyOf: (caller: Caller) => string,
  ) {}

  of(caller: Caller): OwnSkills {
    const owner = this.owners.get(this.keyOf(caller));
    return {
      over: (view) => this.#over(view, owner, caller),
      catchUp: (view) => (sandboxIn(view) ? owner.read().catch(() => {}) : undefined),
    };
  }

  viewToCall(name: string, { view, origin: { caller } }: { view: View; origin: Origin }): Promise<View> | undefined {
    const family = view.find(name);
    if ((family && !family.stable.record.isSaved) || name.includes("@") || !admitsSaved(view)) return undefined;
    const shared = view.parts?.shared ?? view;
    const owner = this.owners.get(this.keyOf(caller));
    return owner
      .read()
      .then(() => (view.latest ? this.#over(shared, owner, caller) : this.handOn(caller, view, shared)));
  }

  handOn(caller: Caller, seen: View, shared: View, name?: string): View {
    if (!admitsSaved(seen) || !sandboxIn(this.registry.scopeOf(caller).view())) return shared;
    const leftOut = [...(seen instanceof OwnView ? seen.leftOut : []), ...(name === undefined ? [] : [name])];
    const usable = this.#usable(this.owners.get(this.keyOf(caller)), caller, shared);
    return new OwnView(
      shared,
      usable.filter((family) => !leftOut.includes(family.name)),
      this.#expanded,
      leftOut,
    );
  }

  layer(id: string): Layer | undefined {
    return this.owners.layer(id);
  }

  /** Whether a skill of the service has this name or alias, even one that is hidden from the caller. */
  isTaken(name: string, caller: Caller): boolean {
    return this.registry.scopeOf(caller).layer.find(name) !== undefined;
  }

  /** For the one call that runs a saved skill. The sandbox never hands itself on to its program. */
  withSandbox(view: View, sandbox: Family): View {
    if (view.find(sandbox.name) === sandbox) return view;
    if (!(view instanceof OwnView)) return new View([...view.families, sandbox]);
    return new OwnView(view.parts.shared, [...view.parts.own, sandbox], this.#expanded, view.leftOut);
  }

  /** A saved skill gives way to any skill that gets its name later. */
  #usable({ layer }: Owner, caller: Caller, shared: View): Family[] {
    return [...layer.families()].filter(({ name }) => !shared.find(name) && !this.isTaken(name, caller));
  }

  /** The same object until something changes, since that is how listeners and caches tell. */
  #over(shared: View, owner: Owner, caller: Caller): View {
    if (owner.size === 0 || !sandboxIn(shared)) return shared;
    const views = this.#whole.get(owner) ?? new WeakMap();
    this.#whole.set(owner, views);
    const { revision } = owner.layer;
    const known = views.get(shared);
    if (known?.revision === revision) return known.view;
    const latest = () => this.of(caller).over(shared.latest?.() ?? shared);
    const view = new OwnView(shared, this.#usable(owner, caller, shared), this.#expanded, [], latest);
    views.set(shared, { revision, view });
    return view;
  }
}
