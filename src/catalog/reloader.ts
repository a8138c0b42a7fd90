import type { Registry } from "../core/registry/registry.ts";
import type { Scope } from "../core/registry/scope.ts";
import type { ToolsChange } from "../core/registry/view.ts";
import type { Host } from "../kinds/kind.ts";
import { locateInMain, type Manifest } from "../manifest/manifest.ts";
import { ManifestFile } from "../manifest/manifest-file.ts";
import { formatProblem, ManifestError, type Problem, sortByPosition } from "../manifest/problem.ts";
import { readManifest } from "../manifest/read-manifest.ts";
import { SkillFiles } from "../manifest/skill-files.ts";
import { isServiceOnly, variablesOf } from "../manifest/variables.ts";
import { VariableChange } from "../modules/variable-change.ts";
import { errorAt } from "../schema/finding.ts";
import { secretsIn } from "../settings/secrets-in-env.ts";
import { needsRestart } from "../settings/settings.ts";
import { backoffMs, once } from "../util/async.ts";
import { Listeners } from "../util/listeners.ts";
import { SetupError } from "../util/setup-error.ts";
import { hasChanged, type Sources, sourcesOf } from "../util/sources.ts";
import { didYouMean, messageOf, plural } from "../util/text.ts";
import { Catalog } from "./catalog.ts";
import { findProblems } from "./find-problems.ts";
import { isStaleOnlyIn } from "./slot.ts";
import { Watcher } from "./watcher.ts";

const MANY_SKILLS = 500;
/** Long, since Node never unloads the modules of a failed try. */
const MAX_RETRY_MS = 300_000;

const summaryOf = (change: ToolsChange) =>
  Object.entries(change)
    .flatMap(([kind, { length }]) => (length > 0 ? `${plural(length, "skill")} ${kind}` : []))
    .join(", ");

const problemIn = (path: string, error: unknown) => new ManifestFile(path, {}).locate(errorAt("", messageOf(error)));

interface Parts extends Host {
  registry: Registry;
  /** Called with the manifest that will be in effect, whenever it or `.env` may have changed. */
  updateAccess(manifest: Manifest): void;
}

/** Keeps a catalog in sync with its files and its sources. */
export class Reloader {
  readonly catalog: Catalog;
  readonly reloads: { ok: number; failed: number; lastAt?: string } = { ok: 0, failed: 0 };
  /** Emits after each reload, successful or not. */
  readonly events = new Listeners();
  readonly skillFiles: SkillFiles;
  /** Why the files on disk are not the ones being served. */
  #errors: Problem[] = [];
  #sources: Sources[] = [];
  #reported = new Set<string>();
  #watcher?: Watcher;
  #running = Promise.resolve();
  #queued?: Promise<void>;
  #closed = false;
  #isListingQueued = false;
  #retry?: NodeJS.Timeout;
  #retries = 0;

  constructor(private readonly parts: Parts) {
    this.skillFiles = new SkillFiles(parts.modules);
    this.catalog = new Catalog(parts.registry, parts, () => this.#listSourcesAgain());
  }

  get host(): Host {
    return this.parts;
  }

  /** Throws a ManifestError with every problem if the manifest is malformed. */
  async start(deep: boolean): Promise<void> {
    const { settings, log } = this.parts;
    this.#watchMainFiles();
    const manifest = await this.#read();
    if (manifest.errors.length === 0) settings.envFile.secretFiles.requireSound();
    this.#running = this.#apply(manifest);
    await this.#running;
    if (manifest.errors.length > 0)
      throw new ManifestError(sortByPosition([...manifest.errors, ...(await this.problems({ deep }))]));
    this.#retryFailedImports();
    if (settings.watch === "off") return;
    this.#watcher = new Watcher(this.#watchedSources, () => this.reload(), log, settings.watch === "poll");
  }

  /** Reloads never overlap, and all requests that come during one share the next. */
  reload(): Promise<void> {
    this.#retries = 0;
    this.#queued ??= this.#running.then(() => {
      this.#queued = undefined;
      return this.#closed ? undefined : this.#reload();
    });
    this.#running = this.#queued;
    return this.#queued;
  }

  /** One of the scopes that the manifest defines. Throws for any other name. */
  scope(name: string): Scope {
    const { scopes } = this.catalog.manifest;
    if (scopes.has(name)) return this.parts.registry.scope(name);
    throw new SetupError(`The manifest has no scope "${name}".${didYouMean(name, scopes.keys())}`);
  }

  readonly onSourcesAdded = (): void => this.#watcher?.scheduleCheck();

  async problems({ deep = false } = {}): Promise<Problem[]> {
    const { registry, secrets, settings } = this.parts;
    if (deep) await registry.whenListed();
    const faults = settings.envFile.secretFiles.faults.map((message) => errorAt("", message));
    const problems = [
      ...this.#errors,
      ...locateInMain(this.catalog.manifest, faults),
      ...(await findProblems(this.catalog, registry, this.parts, deep)),
    ];
    return problems.map((problem) => ({ ...problem, message: secrets.scrub(problem.message) }));
  }

  /** Logs the problems. Deferred for a large catalog, where the scan would delay the first calls. */
  reportAfterStart(): void {
    if (this.catalog.skills.length <= MANY_SKILLS) void this.#report();
    else setTimeout(() => this.#closed || this.#report(), 1000).unref();
  }

  /** Logs the problems that the last report did not have. */
  async #report(): Promise<void> {
    const problems = await this.problems();
    const before = this.#reported;
    this.#reported = new Set(problems.map(formatProblem));
    for (const problem of problems) {
      const line = formatProblem(problem);
      if (!before.has(line)) this.parts.log[problem.severity === "error" ? "error" : "warn"](line);
    }
  }

  async stopWatching(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#retry);
    this.#watcher?.close();
    await this.#running;
  }

  async close(): Promise<void> {
    this.parts.heldCalls.releaseAll();
    await Promise.all([this.catalog.close(), this.skillFiles.beginRead()()]);
    this.parts.modules.close();
  }

  /** Must run before the files are read, so that no edit is missed in between. */
  #watchMainFiles(): void {
    const { registry, envFile } = this.parts.settings;
    this.#sources = [sourcesOf([envFile.path, registry])];
  }

  async #read(): Promise<Manifest> {
    const { registry, envFile } = this.parts.settings;
    const release = this.skillFiles.beginRead();
    const manifest = await readManifest(registry, this.skillFiles).finally(() => void release());
    this.#sources[1] = manifest.sources;
    // The manifest that is being served keeps its variables through a broken edit.
    if (manifest.errors.length > 0 && this.catalog.manifest.files.length > 0) return manifest;
    // Only now is it known which other variables may come from files.
    envFile.secretFiles.want(once(() => variablesOf(manifest)));
    const mayHaveReadTooEarly = this.#reloadEnvFile() && manifest.definitions.some(({ pointer }) => pointer === "");
    return mayHaveReadTooEarly ? this.#read() : manifest;
  }

  #apply(manifest: Manifest): Promise<void> {
    this.parts.updateAccess(manifest);
    return this.catalog.apply(manifest);
  }

  /** Tells whether any variable has changed. */
  #reloadEnvFile(): boolean {
    const { settings, secrets, modules, log } = this.parts;
    const changed = settings.envFile.load();
    const unapplied = changed.filter(needsRestart);
    if (unapplied.length > 0) log.warn(`Restart the service for its own settings to follow ${unapplied.join(", ")}.`);
    // A rotated secret is in use from here on, whether or not the manifest turns out to be sound.
    secrets.add([...secretsIn(settings.env), ...settings.envFile.secretFiles.secrets]);
    if (changed.length === 0) return false;
    const { manifest } = this.catalog;
    modules.followVariables(new VariableChange(changed, settings.env, (name) => isServiceOnly(name, manifest)));
    return true;
  }

  #enqueue(work: () => Promise<void>): Promise<void> {
    this.#running = this.#running.then(work).catch((error) => this.parts.log.error(messageOf(error)));
    return this.#running;
  }

  /** Refreshes the sources' skills, without applying any file edits. */
  #listSourcesAgain(): void {
    if (this.#isListingQueued) return;
    this.#isListingQueued = true;
    void this.#enqueue(async () => {
      this.#isListingQueued = false;
      if (this.#closed) return;
      await this.catalog.apply(this.catalog.manifest, () => false);
      await this.#report();
    });
  }

  /** Gives the errors that keep the files on disk from being served. */
  async #applyFiles(): Promise<Problem[]> {
    const { envFile } = this.parts.settings;
    this.#watchMainFiles();
    const hasNewVariables = this.#reloadEnvFile();
    const manifest = envFile.fault ? undefined : await this.#read();
    if (manifest?.errors.length === 0) await this.#apply(manifest);
    else if (hasNewVariables) await this.#applyVariables();
    return manifest ? sortByPosition(manifest.errors) : [problemIn(envFile.path, envFile.fault)];
  }

  /** A rotation does not wait for the files to be mended. Edited code does, since it may need the new manifest. */
  #applyVariables(): Promise<void> {
    const { manifest } = this.catalog;
    const files = this.parts.settings.envFile.asSources();
    this.parts.updateAccess(manifest);
    return this.catalog.apply(manifest, (item) => isStaleOnlyIn(item, files));
  }

  async #reload(): Promise<void> {
    const { settings, registry, log } = this.parts;
    const before = registry.root.view();
    this.#errors = await this.#applyFiles().catch((error) => [problemIn(settings.registry, error)]);
    this.reloads[this.#errors.length > 0 ? "failed" : "ok"]++;
    this.reloads.lastAt = new Date().toISOString();
    const change = registry.root.view().changesSince(before);
    if (this.#errors.length > 0) log.error("The reload failed, so the last good set of skills still serves.");
    else if (change) log.info(`Reloaded: ${summaryOf(change)}.`);
    await this.#report();
    this.events.emit();
    this.#watcher?.scheduleCheck();
    this.#retryFailedImports();
  }

  readonly #watchedSources = () => [
    ...this.#sources,
    this.parts.settings.envFile.secretFiles.sources,
    ...(this.#errors.length > 0 ? [] : this.catalog.sources()),
  ];

  /** Retries failed imports, whose cause may be transient. File edits are left to the watcher or SIGHUP. */
  #retryFailedImports(): void {
    clearTimeout(this.#retry);
    if (this.#closed || this.#errors.length > 0) return;
    const retry = async () => {
      const hasFailures = this.skillFiles.hasFailedImports || this.catalog.hasFailedEdits;
      if (this.#closed || !hasFailures || this.#watchedSources().some(hasChanged)) return;
      const manifest = await this.#read();
      if (manifest.errors.length === 0) await this.#apply(manifest);
      await this.#report();
    };
    const queue = () => this.#enqueue(retry).then(() => this.#retryFailedImports());
    this.#retry = setTimeout(queue, backoffMs(this.#retries++, MAX_RETRY_MS)).unref();
  }
}
