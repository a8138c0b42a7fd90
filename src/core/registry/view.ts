import { clip, didYouMean } from "../../util/text.ts";
import { DispatchError } from "../call/errors.ts";
import type { SkillInfo } from "../values/types.ts";
import type { Family } from "./layer.ts";
import { nameIn, type Skill } from "./skill.ts";

export interface ToolsChange {
  added: string[];
  removed: string[];
  changed: string[];
}

const MAX_NARROWED_VIEWS = 64;

/** What one caller can see at one moment. Listing, search, suggestions and calls all go through it. */
export class View {
  /** Set where a few skills of one caller lie on top of a view that many callers share. */
  readonly parts?: { shared: View; own: readonly Family[] };
  readonly #families: readonly Family[];
  readonly #unlisted: readonly Family[];
  readonly #byName = new Map<string, Family>();
  readonly #narrowed = new Map<string, View>();
  readonly #derived = new Map<unknown, unknown>();

  /** Where two families answer to one name, a real name beats an alias and the later beats the earlier. */
  constructor(
    families: Iterable<Family>,
    /** Returns its scope's current view. Absent on a narrowed view. */
    readonly latest?: () => View,
    /** The internal skills of its scope. Nothing in this view finds them. */
    readonly internal: readonly Family[] = [],
  ) {
    for (const family of families) this.#byName.set(family.name, family);
    const all = [...this.#byName.values()];
    this.#families = all.filter(({ stable }) => !stable.code.listing);
    this.#unlisted = all.filter(({ stable }) => stable.code.listing);
    for (const family of this.#families.toReversed()) {
      for (const alias of family.aliases) if (!this.#byName.has(alias)) this.#byName.set(alias, family);
    }
  }

  get families(): readonly Family[] {
    return this.#families;
  }

  /**
   * The families that represent another server's resources or prompts. They can be called, but are not listed as tools.
   */
  get unlisted(): readonly Family[] {
    return this.#unlisted;
  }

  /** Every name and alias that `find` takes. */
  names(): Iterable<string> {
    return this.#byName.keys();
  }

  find(name: string): Family | undefined {
    return this.#byName.get(name);
  }

  /** Takes a name, an alias, or either with `@version`. */
  lookup(reference: string): { family: Family; pinned?: Skill } | undefined {
    const family = this.find(reference);
    if (family) return { family };
    const at = reference.indexOf("@");
    const named = at > 0 ? this.find(reference.slice(0, at)) : undefined;
    const pinned = named?.versions.find(({ record }) => record.version === reference.slice(at + 1));
    return named && pinned && { family: named, pinned };
  }

  skill(reference: string): Skill | undefined {
    const found = this.lookup(reference);
    return found?.pinned ?? found?.family.stable;
  }

  unknown(reference: string): DispatchError {
    const versions = this.find(nameIn(reference))?.versions.map((skill) => skill.id);
    const advice = versions
      ? ` Use ${versions.join(" or ")}.`
      : didYouMean(reference, this.names()) || " List the skills to see what there is.";
    return new DispatchError(
      "UNKNOWN_TOOL",
      `There is no skill named ${JSON.stringify(clip(reference, 100))}.${advice}`,
    );
  }

  list(): SkillInfo[] {
    return this.families.map(({ stable }) => stable.info);
  }

  /** Only the named skills. A name that this view lacks adds nothing. */
  narrow(names: readonly string[] | undefined): View {
    if (!names) return this;
    const chosen = new Set(names.flatMap((name) => this.find(name) ?? []));
    const key = [...chosen].map(({ name }) => name).join();
    const view = this.#narrowed.get(key) ?? new View(this.families.filter((family) => chosen.has(family)));
    if (this.#narrowed.size >= MAX_NARROWED_VIEWS) this.#narrowed.clear();
    this.#narrowed.set(key, view);
    return view;
  }

  /** The same, with the internal skills of its scope. */
  withInternal(): View {
    if (this.internal.length === 0) return this;
    const latest = this.latest && (() => (this.latest?.() ?? this).withInternal());
    return this.derive("internal", () => new View([...this.families, ...this.unlisted, ...this.internal], latest));
  }

  /** For a request's result: the names in its `toolIds` that are unknown or hidden, if any are. */
  unknownAmong(names: readonly string[] = []): { unknownToolIds?: string[] } {
    const unknownToolIds = names.filter((name) => !this.find(name));
    return unknownToolIds.length > 0 ? { unknownToolIds } : {};
  }

  /** Computes something from this view once. It is dropped with the view, when the registry changes. */
  derive<T>(key: unknown, compute: (view: View) => T): T {
    if (!this.#derived.has(key)) this.#derived.set(key, compute(this));
    return this.#derived.get(key) as T;
  }

  /** Frees what `narrow` and `derive` have kept. */
  dropDerived(): void {
    this.#narrowed.clear();
    this.#derived.clear();
  }

  changesSince(before: View): ToolsChange | undefined {
    const had = (view: View, name: string) => view.find(name)?.name === name;
    const change: ToolsChange = { added: [], removed: [], changed: [] };
    for (const family of this.families) {
      if (!had(before, family.name)) change.added.push(family.name);
      else if (before.find(family.name) !== family) change.changed.push(family.name);
    }
    for (const { name } of before.families) if (!had(this, name)) change.removed.push(name);
    return Object.values(change).some((names) => names.length > 0) ? change : undefined;
  }
}
