import { randomUUID } from "node:crypto";
import { Listeners } from "../../util/listeners.ts";
import type { OfferedRecord } from "../values/types.ts";
import { type Filter, namesExactly, predicateOf } from "./filter.ts";
import { type Family, isInternal, isReserved, Layer } from "./layer.ts";
import { type ToolsChange, View } from "./view.ts";

type Restriction = Filter & { passes(family: Family): boolean };

const restrictionOf = (filter: Filter): Restriction => ({ ...filter, passes: predicateOf(filter) });

const serverOf = ({ stable }: Family) => (stable.record as OfferedRecord).offeredAs?.server;

/**
 * Hiding a server's tool also hides its resources and prompts, which may expose the same data, unless they are allowed
 * by name.
 */
function restricted(families: Family[], restriction: Restriction): Family[] {
  const hidden = new Set(families.filter((family) => !restriction.passes(family)));
  const servers = new Set([...hidden].filter(({ stable }) => !stable.code.listing).map(serverOf));
  const bypasses = (family: Family) =>
    family.stable.code.listing && servers.has(serverOf(family)) && !restriction.allow?.includes(family.name);
  return families.filter((family) => !hidden.has(family) && !bypasses(family));
}

/** Sees what its parent sees and its filters pass, plus the skills of its own layer. */
export class Scope {
  readonly layer: Layer;
  /** Shared by all scopes of a registry. */
  readonly changes: Listeners;
  #filters: Restriction[] = [];
  #forNonAdmins?: Scope;
  #forTriggers?: Scope;
  #seesInternal = false;
  #cache?: { inherited?: View; revision: number; filters: Restriction[]; view: View };

  constructor(
    readonly parent?: Scope,
    id: string = parent ? randomUUID() : "",
  ) {
    this.changes = parent?.changes ?? new Listeners();
    this.layer = new Layer(id, parent?.layer, () => this.changes.emit());
  }

  /** This scope as a caller sees it. A non-admin sees a reserved skill only if a filter allows it by exact name. */
  for({ admin }: { admin?: boolean }): Scope {
    if (admin) return this;
    if (!this.#forNonAdmins) {
      this.#forNonAdmins = new Scope(this);
      this.#forNonAdmins.#filters = [{ passes: (family) => !isReserved(family) || this.#grants(family) }];
    }
    return this.#forNonAdmins;
  }

  /** This scope as a trigger sees it: as any non-admin does, and with its internal skills. */
  forTriggers(): Scope {
    if (!this.#forTriggers) {
      this.#forTriggers = new Scope(this.for({ admin: false }));
      this.#forTriggers.#seesInternal = true;
    }
    return this.#forTriggers;
  }

  #grants(family: Family): boolean {
    if (this.#filters.some(({ allow }) => namesExactly(allow, family))) return true;
    return this.parent ? this.parent.#grants(family) : false;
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
    const passing = (families: Family[]) => this.#filters.reduce(restricted, families);
    // The root's own layer is the global one, which its filters do apply to.
    if (!inherited) return this.#viewOf(passing([...this.layer.families()]));
    if (this.#seesInternal) return inherited.withInternal();
    if (this.#filters.length === 0 && this.layer.isEmpty) return inherited;
    const above = [...inherited.families, ...inherited.unlisted, ...inherited.internal];
    return this.#viewOf([...passing(above), ...this.layer.families()]);
  }

  #viewOf(families: Family[]): View {
    const renewed = () => this.view();
    if (!families.some(isInternal)) return new View(families, renewed);
    // A scope's own skill replaces a global one of its name, whichever of the two is internal.
    const distinct = [...new Map(families.map((family) => [family.name, family])).values()];
    const visible = distinct.filter((family) => !isInternal(family));
    return new View(visible, renewed, distinct.filter(isInternal));
  }

  /** Returns a function that removes exactly this filter. */
  restrict(filter: Filter): () => void {
    const restriction = restrictionOf(filter);
    this.#filters = [...this.#filters, restriction];
    this.changes.emit();
    return () => {
      this.#filters = this.#filters.filter((other) => other !== restriction);
      this.changes.emit();
    };
  }

  /** For a reload, which announces all of its changes at once. */
  replaceFilters(filter: Filter): void {
    this.#filters = [restrictionOf(filter)];
  }

  /** This scope without any one caller's saved skills. */
  get shared(): Scope {
    return this;
  }

  /** Reads what other processes have changed in it. Only a caller's own scope has anything to read. */
  refresh(): Promise<void> | undefined {
    return undefined;
  }

  /** Notifies the listener whenever the view may have changed. Returns the undo. */
  watch(listener: () => void): () => void {
    return this.changes.add(listener);
  }

  /** Notifies the listener only of changes that this scope can see. */
  onChange(listener: (change: ToolsChange) => void): () => void {
    let seen = this.view();
    return this.watch(() => {
      const before = seen;
      seen = this.view();
      const change = seen === before ? undefined : seen.changesSince(before);
      if (change) listener(change);
    });
  }
}
