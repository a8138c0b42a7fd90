import { randomUUID } from "node:crypto";
import { Listeners } from "../util/listeners.ts";
import { type Filter, type Predicate, predicateOf } from "./filter.ts";
import { Layer } from "./layer.ts";
import { type ToolsChange, View } from "./view.ts";

/** Sees what its parent sees and its filters pass, plus the skills of its own layer. */
export class Scope {
  readonly layer: Layer;
  /** Shared by all scopes of a registry. */
  readonly changes: Listeners;
  #filters: Predicate[] = [];
  #cache?: { inherited?: View; revision: number; filters: Predicate[]; view: View };

  constructor(
    readonly parent?: Scope,
    id: string = parent ? randomUUID() : "",
  ) {
    this.changes = parent?.changes ?? new Listeners();
    this.layer = new Layer(id, parent?.layer, () => this.changes.emit());
  }

  view(): View {
    const inherited = this.parent?.view();
    const [cache, filters, { revision }] = [this.#cache, this.#filters, this.layer];
    if (cache && cache.inherited === inherited && cache.revision === revision && cache.filters === filters)
      return cache.view;
    const view = this.#build(inherited);
    this.#cache = { inherited, revision, filters, view };
    return view;
  }

  #build(inherited: View | undefined): View {
    const passes: Predicate = (family) => this.#filters.every((filter) => filter(family));
    // The root's own layer is the global one, which its filters do apply to.
    const renewed = () => this.view();
    if (!inherited) return new View([...this.layer.families()].filter(passes), renewed);
    if (this.#filters.length === 0 && this.layer.isEmpty) return inherited;
    return new View(
      [...[...inherited.families, ...inherited.unlisted].filter(passes), ...this.layer.families()],
      renewed,
    );
  }

  /** Returns the exact undo. */
  restrict(filter: Filter): () => void {
    const predicate = predicateOf(filter);
    this.#filters = [...this.#filters, predicate];
    this.changes.emit();
    return () => {
      this.#filters = this.#filters.filter((other) => other !== predicate);
      this.changes.emit();
    };
  }

  /** For a reload, which announces all of its changes at once. */
  replaceFilters(filter: Filter): void {
    this.#filters = [predicateOf(filter)];
  }

  /** Tells only of changes that this scope can see. */
  onChange(listener: (change: ToolsChange) => void): () => void {
    let seen = this.view();
    return this.changes.add(() => {
      const before = seen;
      seen = this.view();
      const change = seen === before ? undefined : seen.changesSince(before);
      if (change) listener(change);
    });
  }
}
