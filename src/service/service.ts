import { sep } from "node:path";
import { Keyring } from "../access/keyring.ts";
import { Rights } from "../access/rights.ts";
import { SignIn } from "../access/sign-in.ts";
import { Accounts } from "../accounts/accounts.ts";
import { type PlanExit, planExit } from "../agent/plan-exit.ts";
import type { Entry } from "../agent/transcript.ts";
import { TruncatedResults } from "../agent/truncated-results.ts";
import type { Catalog } from "../catalog/catalog.ts";
import { Readiness } from "../catalog/readiness.ts";
import { Reloader } from "../catalog/reloader.ts";
import { FairShare } from "../core/call/fair-share.ts";
import { tracing } from "../core/call/tracing.ts";
import { Canaries } from "../core/registry/canaries.ts";
import { Registry, savesSkills } from "../core/registry/registry.ts";
import type { Scope } from "../core/registry/scope.ts";
import { Secrets } from "../core/values/secrets.ts";
import type { Log } from "../core/values/types.ts";
import { Files } from "../files/files.ts";
import type { Jobs } from "../jobs/jobs.ts";
import { JobSystem } from "../jobs/system.ts";
import { HeldCalls } from "../kinds/asking/held-calls.ts";
import type { TestDoubles } from "../kinds/test-doubles.ts";
import { Model } from "../llm/model.ts";
import { credentialsIn } from "../manifest/connections.ts";
import { emptyManifest, type Manifest } from "../manifest/manifest.ts";
import { Modules } from "../modules/modules.ts";
import { Network } from "../net/network.ts";
import { Pipeline } from "../pipeline/pipeline.ts";
import { Feedback } from "../search/feedback.ts";
import { secretsIn } from "../settings/secrets-in-env.ts";
import { readSettings, type Settings, type UpkeepOptions } from "../settings/settings.ts";
import { CanaryRollbacks } from "../store/canary-rollbacks.ts";
import { KnownRequests } from "../store/known-requests.ts";
import { Store } from "../store/store.ts";
import { StoredResults } from "../store/stored-results.ts";
import { Threads } from "../store/threads.ts";
import type { CallHistory } from "../telemetry/call-history.ts";
import type { Metrics } from "../telemetry/metrics.ts";
import { createLog } from "../telemetry/service-log.ts";
import { startTracing } from "../telemetry/start-tracing.ts";
import { Telemetry } from "../telemetry/telemetry.ts";
import { Triggers } from "../triggers/triggers.ts";
import { once, within } from "../util/async.ts";
import { packagePath } from "../util/package.ts";
import { isFile } from "../util/sources.ts";
import { accountSpecsFor, allAccountSpecs } from "./account-specs.ts";
import type { DispatcherOptions } from "./api.ts";
import { callServices } from "./call-services.ts";
import { followReloads } from "./follow-reloads.ts";
import { RemovedClients } from "./removed-clients.ts";

export interface ServiceOptions extends DispatcherOptions {
  allowAnonymous?: boolean;
  /** MCP lists only a search tool and a call tool. */
  search?: boolean;
  /** False for a process that will soon exit. */
  runsJobs?: boolean;
  /** A missing manifest is an error even if none was named. */
  needsManifest?: boolean;
  /** A malformed manifest's error also has what only loading its skills can show. */
  thorough?: boolean;
  testDoubles?: TestDoubles;
  /** Keeps all state here, whatever the settings say. */
  stateFolder?: string;
  /** The same, for the database and the call log alone. */
  storeFolder?: string;
  upkeep?: UpkeepOptions;
}

const FIRST_READ_MS = 3000;
const LAST_WRITES_MS = 3000;
const LAST_REFRESH_MS = 12_000;

/** Wires the parts together, and owns their shutdown. Surfaces are adapters over this. */
export class Service {
  readonly settings: Settings;
  readonly secrets: Secrets;
  readonly log: Log;
  readonly registry = new Registry();
  readonly keyring = new Keyring();
  readonly signIn: SignIn;
  readonly rights: Rights;
  readonly shares = new FairShare(this.keyring.isOnlyCaller);
  readonly canaries = new Canaries();
  readonly network: Network;
  readonly store: Store;
  readonly jobSystem: JobSystem;
  readonly accounts: Accounts;
  readonly files: Files;
  readonly pipeline: Pipeline;
  readonly triggers: Triggers;
  readonly threads: Threads<Entry>;
  readonly truncatedResults: TruncatedResults;
  readonly planExit: PlanExit;
  readonly model: Model;
  readonly knownRequests: KnownRequests;
  readonly feedback: Feedback;
  readonly metrics: Metrics;
  readonly callHistory: CallHistory;
  readonly reloader: Reloader;
  readonly readiness: Readiness;
  readonly #rollbacks: CanaryRollbacks;
  readonly #removedClients: RemovedClients;
  readonly #storedResults: StoredResults;
  readonly #telemetry: Telemetry;

  constructor(options: ServiceOptions) {
    const { registry, keyring, shares, canaries } = this;
    const settings = readSettings(options);
    const { paths } = settings;
    const folders = [paths.workspace, paths.data, paths.root, packagePath(".")].filter((folder) => folder.length > 3);
    const secrets = new Secrets(folders.map((folder) => folder + sep));
    const log = createLog(settings, secrets, options.log);
    const store = new Store(settings, log, (name) => keyring.clients.has(name));
    this.settings = settings;
    this.secrets = secrets;
    this.log = log;
    this.store = store;
    store.cipher.keysRead.add((keys) => secrets.add(keys));
    // The key file is a secret even before anything has needed it.
    store.cipher.prefixes();
    const network = new Network(settings.env);
    this.network = network;
    this.signIn = new SignIn(log, network);
    this.rights = new Rights(keyring, this.signIn, registry);
    this.jobSystem = new JobSystem(
      {
        store,
        settings,
        secrets,
        log,
        network,
        registry,
        rights: this.rights,
        shares,
        createSkill: (kept) => this.catalog.createSkill(kept),
      },
      // The pipeline needs the job system in turn.
      { isClosing: () => this.pipeline.closing, dispatch: (...args) => this.pipeline.dispatch(...args) },
    );
    this.#updateAccess(emptyManifest());
    const { parts, intake } = this.jobSystem;
    this.accounts = new Accounts({
      store,
      network,
      log,
      manifestName: settings.manifestName,
      publicUrl: settings.publicUrl,
      hasAnonymousCallers: () => settings.allowAnonymous && !keyring.required,
      specsFor: (caller) => accountSpecsFor({ ...parts, catalog: this.catalog }, caller),
      allSpecs: () => allAccountSpecs(this.catalog),
      hasLostKey: (caller) => keyring.isClient(caller) && !keyring.isStillAuthorized(caller),
      onConnected: (name, owner) => parts.accountWaits.onConnected(name, owner),
    });
    const accountTokens = options.testDoubles ? undefined : this.accounts.tokens;
    const files = new Files({ store, settings, network, jobFor: (caller, id) => this.jobs.get(caller, id) });
    this.files = files;
    this.#removedClients = new RemovedClients(parts, this.accounts, files, this.savedSkills);
    this.pipeline = new Pipeline({ ...parts, intake, canaries, files, accountTokens, services: callServices(this) });
    this.#rollbacks = new CanaryRollbacks(store, canaries);
    canaries.rollbacks.add(({ key }) => log.warn(`The canary ${key} fails too often and is withdrawn.`));
    this.threads = new Threads(store, settings.manifestName);
    this.#storedResults = new StoredResults(store);
    this.truncatedResults = new TruncatedResults(this.#storedResults, settings.modelTextLength);
    this.knownRequests = new KnownRequests(store, settings.manifestName);
    this.feedback = new Feedback({ knownRequests: this.knownRequests, registry, secrets });
    this.model = new Model({ settings, secrets, network, log });
    const events = {
      calls: this.pipeline.finished,
      jobs: parts.table.acts,
      runs: parts.runEnds,
      tokens: this.model.spent,
    };
    this.#telemetry = new Telemetry(this, events, options.storeFolder);
    this.metrics = this.#telemetry.metrics;
    this.callHistory = this.#telemetry.callHistory;

    const onSourcesAdded = () => this.reloader.onSourcesAdded();
    const modules = new Modules(settings, log, onSourcesAdded);
    const updateAccess = (manifest: Manifest) => {
      for (const { name } of manifest.clients) void this.#removedClients.finish(name);
      this.#updateAccess(manifest);
      if (manifest.definitions.some(({ record }) => savesSkills(record))) void this.#serveSavedSkills();
    };
    this.reloader = new Reloader({
      settings,
      secrets,
      log,
      network,
      registry,
      modules,
      accountTokens: this.accounts.tokens,
      heldCalls: new HeldCalls(),
      onSourcesAdded,
      updateAccess,
      testDoubles: options.testDoubles,
    });
    this.planExit = planExit((definition) => this.catalog.createSkill(definition));
    parts.targets.remember(this.planExit.layer);
    this.triggers = new Triggers(parts, this.pipeline);
    // They change in the same moment as the skills that they name.
    registry.root.changes.add(() => this.triggers.update(this.catalog.manifest.triggers));
    this.readiness = new Readiness(this.reloader, log, async () => store.isShared && store.run(async () => {}));
  }

  get catalog(): Catalog {
    return this.reloader.catalog;
  }

  get jobs(): Jobs {
    return this.jobSystem.jobs;
  }

  static async start(options: ServiceOptions): Promise<Service> {
    const service = new Service(options);
    const { registry, registryIsDefault } = service.settings;
    try {
      await startTracing(service.settings, service.log);
      if (options.needsManifest || !registryIsDefault || isFile(registry))
        await service.reloader.start(options.thorough ?? false);
      await service.#serveSavedSkills.value;
    } catch (error) {
      await service.close();
      throw error;
    }
    if (options.runsJobs ?? true) {
      followReloads(service, service.#removedClients);
      await service.store.warnOfJobsLeftBehind();
      await service.loadCanaryRollbacks();
      service.#rollbacks.startSaving();
      service.jobSystem.startRunning(service.#rollbacks, () => service.files.purge());
      if (options.schedules !== false && !options.testDoubles) service.triggers.scheduler.start();
    }
    return service;
  }

  #updateAccess({ clients, auth, webhooks, triggers, connections }: Manifest): void {
    const { env } = this.settings;
    const named = [
      ...clients.map(({ keyEnv }) => keyEnv),
      ...webhooks.map(({ secretEnv }) => secretEnv),
      ...triggers.flatMap(({ webhook }) => webhook?.secretEnv ?? []),
      ...connections.flatMap(({ record }) => credentialsIn(record)),
    ];
    this.secrets.add([...secretsIn(env), ...named.map((name) => env[name] ?? "")]);
    this.signIn.update(auth, env);
    this.keyring.update(clients, env, this.signIn.isOn);
    this.jobSystem.webhooks.records = webhooks;
  }

  async #closeStore(): Promise<void> {
    await within(LAST_REFRESH_MS, this.accounts.tokens.settled());
    await within(LAST_WRITES_MS, Promise.all([this.jobSystem.stopRunning(), this.#rollbacks.saved]));
    await this.store.close();
  }

  /** Comes before a call by name, which could otherwise fall to a canary that was rolled back. */
  async loadCanaryRollbacks(): Promise<void> {
    if (!this.catalog.skills.some(({ definition }) => definition.record.canary)) return;
    // A database that is down must not keep the service from starting. Upkeep reads them again.
    await within(FIRST_READ_MS, this.#rollbacks.follow()).catch(() => {});
  }

  readonly search = once(async () => new (await import("../search/search.ts")).Search(this));

  readonly savedSkills = once(async () => new (await import("../saved/saved-skills.ts")).SavedSkills(this));

  readonly #serveSavedSkills = once(async () => (await this.savedSkills()).serve());

  /** Search as callers get it. */
  async findSkills(scope: Scope, query: string, limit = 20) {
    const { families, ...how } = await (await this.search()).rank(scope.view(), query, limit);
    return { skills: families.map(({ stable }) => stable.info), ...how };
  }

  readonly close = once(async () => {
    this.jobs.closing = true;
    await Promise.all([
      within(LAST_WRITES_MS, this.triggers.scheduler.stop()),
      this.pipeline.inFlight.drain(this.settings.shutdownMs),
      this.reloader.stopWatching(),
    ]);
    // Revoking a grant needs the catalog.
    await within(LAST_WRITES_MS, this.#removedClients.close());
    await Promise.all([this.reloader.close(), this.#closeStore()]);
    const warn = () => this.log.warn("The last traces were not sent: the collector did not take them in time.");
    await Promise.all([this.network.close(), tracing.tracer && within(LAST_WRITES_MS, tracing.tracer.flush(), warn)]);
    await this.files.scratch.remove();
    this.#storedResults.close();
    this.#telemetry.close();
  });
}
