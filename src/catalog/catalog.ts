import type { Registry } from "../core/registry.ts";
import { idOf, nameIn, Skill } from "../core/skill.ts";
import type { Runners } from "../kinds/entry/entry.ts";
import type { ManifestRunner } from "../kinds/kind.ts";
import { type Definition, emptyManifest, locate, type Manifest } from "../manifest/manifest.ts";
import type { Problem } from "../manifest/problem.ts";
import { errorAt, warningAt } from "../schema/finding.ts";
import type { Env } from "../settings/env.ts";
import { paced, within } from "../util/async.ts";
import { hasChanged, type Sources } from "../util/sources.ts";
import { unmetRequirements } from "./requirements.ts";

type Declared = Skill<ManifestRunner>;

/** A record's newest definition, and the one that answers calls. They differ while the newest does not load. */
export interface Slot {
  definition: Definition;
  latest: Declared;
  serving: Declared;
  /** A new version of a name that is being served waits until it has loaded. */
  heldBack: boolean;
}

interface Omitted {
  definition: Definition;
  unmet: string;
}

/** How long a swap waits for edited skills to load. Slower ones are swapped in when they are ready. */
const LOAD_WAIT_MS = 500;

const sameRecord = (skill: Skill, { record, root }: Definition) =>
  skill.root === root && JSON.stringify(skill.record) === JSON.stringify(record);

const isBroken = (skill: Skill) => !skill.loaded && skill.inspect().some(({ severity }) => severity === "error");

/** A skill that has never run has no last good code to keep, so no process is started only to try its edit. */
const isUnusedProcess = (serving: Declared, edited: Declared) =>
  serving !== edited && !serving.hasBeenLoaded && edited.runner.startsProcess === true && !isBroken(edited);

/** Turns manifests into the registry's skills, keeping whatever has not changed. */
export class Catalog {
  manifest = emptyManifest();
  #omitted: Omitted[] = [];
  refused: Problem[] = [];
  #slots = new Map<string, Slot>();
  readonly #alive = new Set<Declared>();
  readonly #retiring = new Set<Promise<void>>();

  constructor(
    private readonly registry: Registry,
    private readonly runners: Runners,
    private readonly env: Env,
  ) {}

  get slots(): Slot[] {
    return [...this.#slots.values()];
  }

  /** Builds the new set, loads what has changed, then swaps at once. */
  async apply(manifest: Manifest): Promise<void> {
    const { slots, omitted } = this.#plan(manifest);
    const loading: Promise<void>[] = [];
    const edited = [...slots.values()].filter(
      ({ latest, serving, heldBack }) => (latest !== serving || heldBack) && !latest.loaded,
    );
    for await (const { latest } of paced(edited)) loading.push(latest.load());
    const pending = new Set(loading);
    for (const load of loading) void load.then(() => pending.delete(load));
    if (loading.length > 0) await within(LOAD_WAIT_MS, Promise.all(loading));
    [this.manifest, this.#slots, this.#omitted] = [manifest, slots, omitted];
    this.#swap();
    for (const load of pending) void load.then(() => this.#slots === slots && this.#swap());
  }

  /** Whether an edit's code has failed to load. No call reaches it, so no call tries it again. */
  get hasFailedEdits(): boolean {
    return this.slots.some(({ latest, serving, heldBack }) => (latest !== serving || heldBack) && latest.mayRecover);
  }

  /** Why skills are left out. A `deep` look adds what would be wrong with them if they were not. */
  omissions(deep: boolean): Problem[] {
    return this.#omitted.flatMap(({ definition, unmet }) => {
      const { record, root } = definition;
      const findings = deep ? new Skill(record, this.runners.create(record, root), root).inspect() : [];
      return [warningAt("/requires", unmet), ...findings].map((finding) => locate(definition, finding));
    });
  }

  /** The files behind the skills that have been used. */
  sources(): Sources[] {
    return this.slots.flatMap(({ latest }) => latest.runner.sources?.() ?? []);
  }

  async close(): Promise<void> {
    this.#slots = new Map();
    this.#retireUnused();
    await Promise.all(this.#retiring);
  }

  #plan({ definitions }: Manifest) {
    const slots = new Map<string, Slot>();
    const omitted: Omitted[] = [];
    const keyOf = ({ scope = "", record }: Definition) => `${scope}/${idOf(record)}`;
    const wanted = definitions.filter((definition) => {
      if (definition.malformed || definition.record.enabled === false) return false;
      const unmet = unmetRequirements(definition.record, definition.root, this.env);
      if (unmet) omitted.push({ definition, unmet });
      return !unmet;
    });
    // An edit that also changes the version is still an edit of that skill.
    const keys = new Set(this.#slots.size > 0 ? definitions.map(keyOf) : []);

    const servedNames = new Set(
      wanted
        .map(keyOf)
        .filter((key) => this.#slots.get(key)?.heldBack === false)
        .map(nameIn),
    );
    const superseded = new Map(
      [...this.#slots].filter(([key]) => !keys.has(key)).map(([key, slot]) => [nameIn(key), slot]),
    );
    for (const definition of wanted) {
      const key = keyOf(definition);
      const old = this.#slots.get(key) ?? superseded.get(nameIn(key));
      if (!this.#slots.has(key)) superseded.delete(nameIn(key));
      const latest = old && this.#isCurrent(old.latest, definition) ? old.latest : this.#create(definition);
      const heldBack = (old?.heldBack ?? true) && servedNames.has(nameIn(key));
      const keepsOld = old && !old.heldBack && !isUnusedProcess(old.serving, latest);
      slots.set(key, { definition, latest, serving: keepsOld ? old.serving : latest, heldBack });
    }
    return { slots, omitted };
  }

  #isCurrent(skill: Declared, definition: Definition): boolean {
    return !skill.fault && sameRecord(skill, definition) && !hasChanged(skill.runner.sources?.() ?? []);
  }

  #create({ record, root }: Definition): Declared {
    const skill = new Skill(record, this.runners.create(record, root), root);
    this.#alive.add(skill);
    return skill;
  }

  #swap(): void {
    const byScope = new Map<string | undefined, Slot[]>(
      [undefined, ...this.manifest.scopes.keys(), ...this.registry.named.keys()].map((name) => [name, []]),
    );
    for (const slot of this.#slots.values()) {
      const { latest, serving, definition } = slot;
      if (latest !== serving && (latest.loaded || (isBroken(serving) && !sameRecord(serving, definition))))
        slot.serving = latest;
      slot.heldBack &&= !latest.loaded;
      if (!slot.heldBack) byScope.get(definition.scope)?.push(slot);
    }
    this.refused = [];
    for (const [name, slots] of byScope) {
      const scope = this.registry.scope(name);
      if (name !== undefined) scope.replaceFilters(this.manifest.scopes.get(name) ?? { allow: [] });
      const refused = new Set<Skill>(scope.layer.declare(slots.map(({ serving }) => serving)));
      for (const { definition } of slots.filter(({ serving }) => refused.has(serving))) {
        this.refused.push(
          locate(definition, errorAt("/name", "A skill that is being served has this name. Rename one.")),
        );
      }
    }
    this.#retireUnused();
    this.registry.root.changes.emit();
  }

  #retireUnused(): void {
    const used = new Set<Declared>();
    for (const { latest, serving } of this.#slots.values()) used.add(latest).add(serving);
    for (const skill of this.#alive) {
      if (used.has(skill)) continue;
      this.#alive.delete(skill);
      const retiring = skill.retire().finally(() => this.#retiring.delete(retiring));
      this.#retiring.add(retiring);
    }
  }
}
