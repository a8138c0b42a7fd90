import { require } from "../../util/package.ts";
import type { SkillFields } from "../values/types.ts";
import { nameIn, type Skill } from "./skill.ts";

/** Every version of one name. */
export interface Family {
  readonly name: string;
  /** The highest version that is no canary: the one listed, and called by default. */
  readonly stable: Skill;
  readonly canary?: Skill;
  readonly versions: readonly Skill[];
  readonly aliases: readonly string[];
  readonly layer: Layer;
}

export const isReserved = ({ versions }: Family): boolean => versions.some(({ record }) => record.isReserved);

/** One internal version hides them all, since a caller could otherwise pin it. */
export const isInternal = ({ versions }: Family): boolean => versions.some(({ record }) => record.internal);

/** Two records may share a name only as different versions. */
export const clashes = (a: SkillFields, b: SkillFields): boolean =>
  a.name !== b.name || !a.version || !b.version || a.version === b.version;

export const namesOf = ({ name, aliases }: SkillFields): string[] => (aliases ? [name, ...aliases] : [name]);

function newestFirst(a: Skill, b: Skill): number {
  const rcompare = require("semver/functions/rcompare.js") as typeof import("semver").rcompare;
  return rcompare(`${a.record.version}`, `${b.record.version}`);
}

function familyOf(skills: Skill[], layer: Layer): Family {
  const versions = skills.toSorted(newestFirst);
  const stable = versions.find(({ record }) => !record.canary) ?? (versions[0] as Skill);
  const canary = versions.find((skill) => skill.record.canary && skill !== stable);
  const aliases = [...new Set(versions.flatMap(({ record }) => record.aliases ?? []))];
  return { name: stable.record.name, stable, canary, versions, aliases, layer };
}

/** The skills that one scope owns, or the global ones. */
export class Layer {
  /** Incremented on every change to this layer. */
  revision = 0;
  readonly #registered = new Set<Skill>();
  #families = new Map<string, Family>();
  #aliases = new Map<string, string>();

  constructor(
    /** Empty for the global layer. For a manifest's scope, its name. */
    readonly id: string,
    readonly parent?: Layer,
    private readonly onChange = () => {},
  ) {}

  /** Increases on every change to this layer or an ancestor. */
  get chainRevision(): number {
    return this.revision + (this.parent?.chainRevision ?? 0);
  }

  families(): Iterable<Family> {
    return this.#families.values();
  }

  /** Every family that `find` can return, inherited ones included. */
  reachable(): Family[] {
    const inherited = this.parent?.reachable().filter(({ name }) => !this.#own(name)) ?? [];
    return [...inherited, ...this.families()];
  }

  get isEmpty(): boolean {
    return this.#families.size === 0;
  }

  /** Ignores scope filters, as a skill's `uses` does. */
  find(name: string): Family | undefined {
    return this.#own(name) ?? this.parent?.find(name);
  }

  /** The families of those references, with or without a version, that it has. */
  findAll(references: readonly string[]): Family[] {
    return references.flatMap((reference) => this.find(nameIn(reference)) ?? []);
  }

  /** Returns a function that undoes exactly this registration. */
  register(skill: Skill): () => void {
    const taken = this.#takenName(skill);
    if (taken)
      throw new Error(`A skill named "${taken}" is already registered. Remove it first, or pick another name.`);
    this.#registered.add(skill);
    this.#add(skill);
    this.onChange();
    return () => {
      if (!this.#registered.delete(skill)) return;
      const { name } = skill.record;
      this.#put(name, this.#families.get(name)?.versions.filter((other) => other !== skill) ?? []);
      this.onChange();
    };
  }

  /** Replaces what the manifest declares. Returns the skills that lost their name to a registered one. */
  declare(skills: Skill[]): Skill[] {
    const before = this.#families;
    this.#families = new Map();
    this.#aliases = new Map();
    this.revision++;
    const rejected: Skill[] = [];
    for (const skill of [...this.#registered, ...skills]) {
      if (this.#takenName(skill)) rejected.push(skill);
      else this.#add(skill);
    }
    // Unchanged families keep their identity, which is how a view detects changes.
    for (const [name, old] of before) {
      const versions = this.#families.get(name)?.versions;
      if (versions?.length === old.versions.length && versions.every((skill) => old.versions.includes(skill))) {
        this.#families.set(name, old);
      }
    }
    return rejected;
  }

  #own(name: string): Family | undefined {
    return this.#families.get(this.#aliases.get(name) ?? name);
  }

  #takenName({ record }: Skill): string | undefined {
    return namesOf(record).find((name) => this.#own(name)?.versions.some((other) => clashes(other.record, record)));
  }

  #add(skill: Skill): void {
    const { name } = skill.record;
    this.#put(name, [...(this.#families.get(name)?.versions ?? []), skill]);
  }

  #put(name: string, skills: Skill[]): void {
    this.revision++;
    for (const alias of this.#families.get(name)?.aliases ?? []) this.#aliases.delete(alias);
    if (skills.length === 0) {
      this.#families.delete(name);
      return;
    }
    const family = familyOf(skills, this);
    this.#families.set(name, family);
    for (const alias of family.aliases) this.#aliases.set(alias, name);
  }
}
