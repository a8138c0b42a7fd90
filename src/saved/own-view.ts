import type { Family } from "../core/registry/layer.ts";
import { View } from "../core/registry/view.ts";

const MAX_EXPANDED_VIEWS = 32;

/** What is made from a whole view is as large as the catalog, so only the latest few callers' views keep theirs. */
export class ExpandedViews {
  readonly #views = new Set<View>();

  use(view: View): void {
    this.#views.delete(view);
    this.#views.add(view);
    const [oldest] = this.#views;
    if (!oldest || this.#views.size <= MAX_EXPANDED_VIEWS) return;
    this.#views.delete(oldest);
    oldest.dropDerived();
  }
}

const allFamilies = ({ parts }: View) => (parts ? [...parts.shared.families, ...parts.own] : []);

/** One caller's skills on top of a shared view. Finding a skill in it copies nothing. */
export class OwnView extends View {
  override readonly parts: { shared: View; own: readonly Family[] };

  constructor(
    shared: View,
    own: readonly Family[],
    private readonly expanded: ExpandedViews,
    /** The skills that are running above. They stay out, so that none can call itself. */
    readonly leftOut: readonly string[],
    latest?: () => View,
  ) {
    super(own, latest, shared.internal);
    this.parts = { shared, own };
  }

  override get families(): readonly Family[] {
    return this.parts.own.length === 0 ? this.parts.shared.families : this.derive(allFamilies, allFamilies);
  }

  override get unlisted(): readonly Family[] {
    return this.parts.shared.unlisted;
  }

  override names(): Iterable<string> {
    return [...this.parts.shared.names(), ...super.names()];
  }

  override find(name: string): Family | undefined {
    return this.parts.shared.find(name) ?? super.find(name);
  }

  override narrow(names: readonly string[] | undefined): View {
    if (names) this.expanded.use(this);
    return super.narrow(names);
  }

  override derive<T>(key: unknown, compute: (view: View) => T): T {
    if (this.parts.own.length === 0) return this.parts.shared.derive(key, compute);
    this.expanded.use(this);
    return super.derive(key, compute);
  }
}
