import type { Registry } from "../core/registry/registry.ts";
import type { Skill } from "../core/registry/skill.ts";
import type { Host } from "../kinds/kind.ts";
import { Kinds } from "../kinds/kinds.ts";
import type { Definition, Manifest } from "../manifest/manifest.ts";
import { emptyManifest, locate } from "../manifest/manifest.ts";
import type { Problem } from "../manifest/problem.ts";
import { errorAt } from "../schema/finding.ts";
import type { Provider, Source } from "../sources/source.ts";
import { timeSliced, within } from "../util/async.ts";
import { runDispose } from "../util/dispose.ts";
import type { Sources } from "../util/sources.ts";
import { stackOf } from "../util/text.ts";
import { createSkill } from "./create-skill.ts";
import type { HookSlots } from "./declared-hooks.ts";
import { createHookCode, planHooks, settleHooks } from "./declared-hooks.ts";
import { omissionWarnings } from "./omissions.ts";
import type { Plan, PlanOptions, SkillSlot } from "./plan-skills.ts";
import { planSkills } from "./plan-skills.ts";
import { RegisteredSkills } from "./registered-skills.ts";
import { Retirement } from "./retirement.ts";
import type { Slot } from "./slot.ts";
import { activeVersion, isStale, promoteIfLoaded } from "./slot.ts";
import { SourceMerger, unknownPrefixes } from "./source-merger.ts";

/** How long a swap waits for edits to load. Slower ones are swapped in when they are ready. */
const LOAD_WAIT_MS = 500;

/**
 * Merges the manifest and the sources into the registry. Unchanged skills are kept, and if an edit fails to load, the
 * previous version keeps running.
 */
export class Catalog {
  manifest = emptyManifest();
  hooks: HookSlots = new Map();
  providers: Provider[] = [];
  lacksTools = false;
  /** The definitions from the manifest and from its sources. */
  definitions: Definition[] = [];
  readonly registered: RegisteredSkills;
  #plan: Plan = { skills: new Map(), omitted: [] };
  #sourceProblems: Problem[] = [];
  #nameProblems: Problem[] = [];
  /** Blocks swaps, which would release the skills that the next plan has created or kept. */
  #isPlanning = false;
  readonly #kinds: Kinds;
  readonly #sources: SourceMerger;
  readonly #retirement = new Retirement();

  constructor(
    private readonly registry: Registry,
    private readonly host: Host,
    sourceChanged: () => void,
  ) {
    this.#kinds = new Kinds(host);
    this.#sources = new SourceMerger(host, sourceChanged);
    this.registered = new RegisteredSkills(host);
  }

  get skills(): SkillSlot[] {
    return [...this.#plan.skills.values()];
  }

  get omitted(): Plan["omitted"] {
    return this.#plan.omitted;
  }

  /** The problems found while merging. */
  get problems(): Problem[] {
    return [...this.#sourceProblems, ...this.#nameProblems];
  }

  /** Whether an edit's code has failed to load. No call reaches it, so no call tries it again. */
  get hasFailedEdits(): boolean {
    return this.#slots.some(({ state, latest }) => state !== "serving" && latest.mayRecover);
  }

  /**
   * Builds the new set, loads what has changed, then swaps at once. Two of these must not overlap. `isOutdated` says
   * which skills and hooks are made anew though their records are the same.
   */
  async apply(manifest: Manifest, isOutdated = isStale): Promise<void> {
    const { definitions, problems, dropped, providers, lacksTools } = await this.#sources.merge(manifest);
    const planning: PlanOptions = {
      env: this.host.settings.env,
      keepsUnmet: this.host.testDoubles !== undefined,
      create: (definition) => this.#retirement.track(this.createSkill(definition)),
      isStale: isOutdated,
    };
    this.#isPlanning = true;
    const plan = planSkills(definitions, this.#plan.skills, planning);
    const createHook = (entry: string) => this.#retirement.track(createHookCode(entry, this.host));
    const hooks = planHooks(manifest.hooks, this.hooks, createHook, planning.isStale);
    const slow = await loadEdits(slotsOf(plan, hooks));
    this.hooks = hooks;
    this.manifest = manifest;
    this.#plan = plan;
    this.#isPlanning = false;
    this.#sourceProblems = problems;
    this.providers = providers;
    this.lacksTools = lacksTools;
    this.definitions = definitions;
    this.registry.pendingPrefixes = providers.filter(({ list }) => list === "awaited").map(({ prefix }) => prefix);
    this.registry.unknownPrefixes = unknownPrefixes(providers);
    this.#swap();
    for (const source of dropped) this.#closeAfterLastCall(source);
    for (const loading of slow) void loading.then(() => this.#plan === plan && !this.#isPlanning && this.#swap());
  }

  /** Why skills are left out. `deep` adds the problems that they would have if they were included. */
  omissions(deep: boolean): Problem[] {
    const { omitted } = this.#plan;
    const inspect = (definition: Definition) =>
      this.createSkill(definition)
        .inspect()
        .map((finding) => locate(definition, finding));
    return [...omissionWarnings(omitted), ...(deep ? omitted.flatMap(({ definition }) => inspect(definition)) : [])];
  }

  /** The files behind the code that has been used. */
  sources(): Sources[] {
    return this.#slots.flatMap(({ latest }) => latest.code.sources?.() ?? []);
  }

  async close(): Promise<void> {
    this.#plan = { skills: new Map(), omitted: [] };
    this.#retirement.keepOnly([]);
    this.registry.pendingPrefixes = [];
    this.registry.root.changes.emit();
    for (const source of (await this.#sources.merge(emptyManifest())).dropped) this.#closeAfterLastCall(source);
    await Promise.all([this.#retirement.settled(), this.registered.close()]);
  }

  get #slots(): Slot[] {
    return slotsOf(this.#plan, this.hooks);
  }

  createSkill({ record, root, createRunner }: Pick<Definition, "record" | "root" | "createRunner">): Skill {
    const runner = createRunner?.(record) ?? this.#kinds.createRunner(record, root);
    return createSkill(record, runner, root, this.host);
  }

  #closeAfterLastCall(source: Source): void {
    const report = (error: unknown) => this.host.log.error("A source did not close", { stack: stackOf(error) });
    this.#retirement.afterReleased(() => runDispose(() => source.close?.()).catch(report));
  }

  #swap(): void {
    const { registry, manifest } = this;
    const scopeNames = [undefined, ...manifest.scopes.keys(), ...registry.named.keys()];
    const byScope = new Map(scopeNames.map((name) => [name, new Map<Skill, Definition>()]));
    for (const entry of this.#plan.skills.values()) {
      entry.slot = promoteIfLoaded(entry.slot);
      const serving = activeVersion(entry.slot);
      if (serving) byScope.get(entry.definition.scope)?.set(serving, entry.definition);
    }
    const nameTaken = errorAt("/name", "A skill that is being served has this name. Rename one.");
    this.#nameProblems = [];
    for (const [name, skills] of byScope) {
      const scope = registry.scope(name);
      if (name !== undefined) scope.replaceFilters(manifest.scopes.get(name) ?? { allow: [] });
      for (const refused of scope.layer.declare([...skills.keys()]))
        this.#nameProblems.push(locate(skills.get(refused) as Definition, nameTaken));
    }
    registry.hooks.declare(settleHooks(manifest.hooks, this.hooks));
    this.#retirement.keepOnly(this.#slots);
    registry.root.changes.emit();
  }
}

const slotsOf = ({ skills }: Plan, hooks: HookSlots): Slot[] => [
  ...[...skills.values()].map(({ slot }) => slot),
  ...hooks.values(),
];

/** Waits briefly for edited code to load, and returns the loads that are still pending. */
async function loadEdits(slots: Slot[]): Promise<Set<Promise<void>>> {
  const pending = new Set<Promise<void>>();
  for await (const { latest } of timeSliced(
    slots.filter(({ state, latest }) => state !== "serving" && !latest.loaded),
  )) {
    const loading = latest.load().finally(() => pending.delete(loading));
    pending.add(loading);
  }
  if (pending.size > 0) await within(LOAD_WAIT_MS, Promise.all(pending));
  return pending;
}
