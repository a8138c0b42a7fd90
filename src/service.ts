import { join, sep } from "node:path";
import { cancelRevokedCalls } from "./access/cancel-revoked-calls.ts";
import { Keyring } from "./access/keyring.ts";
import { Rights } from "./access/rights.ts";
import type { Entry } from "./agent/transcript.ts";
import type { DispatcherOptions } from "./api.ts";
import { LiveManifest } from "./catalog/reloader.ts";
import { contextServices } from "./context-services.ts";
import { FairShare } from "./core/fair-share.ts";
import { callNested } from "./core/nested.ts";
import { Registry } from "./core/registry.ts";
import type { Scope } from "./core/scope.ts";
import { Secrets } from "./core/secrets.ts";
import type { Log } from "./core/types.ts";
import { createState } from "./jobs/job-system.ts";
import { Runners } from "./kinds/entry/entry.ts";
import type { Host } from "./kinds/kind.ts";
import { Model } from "./llm/model.ts";
import { CallLog } from "./log/call-log.ts";
import { Metrics } from "./log/metrics.ts";
import { RotatingFile } from "./log/rotating-file.ts";
import { createLog } from "./log/service-log.ts";
import { Dispatch } from "./pipeline/pipeline.ts";
import { secretsIn } from "./settings/secrets-in-env.ts";
import { readSettings, type Settings } from "./settings/settings.ts";
import { Threads } from "./store/threads.ts";
import { once } from "./util/async.ts";
import { packagePath } from "./util/package.ts";
import { isFile } from "./util/sources.ts";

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
}

/** Wires the parts together, and owns their shutdown. Surfaces are adapters over this. */
export class Service {
  readonly settings: Settings;
  readonly secrets: Secrets;
  readonly log: Log;
  readonly registry = new Registry();
  readonly keyring = new Keyring();
  readonly rights = new Rights(this.keyring, this.registry);
  readonly shares = new FairShare(this.keyring.isOnlyCaller);
  readonly metrics = new Metrics();
  readonly dispatch: Dispatch;
  readonly state: ReturnType<typeof createState>;
  readonly threads: Threads<Entry>;
  readonly model: Model;
  readonly callLog: CallLog;
  readonly host: Host;
  readonly manifest: LiveManifest;
  readonly #logFile: RotatingFile;

  constructor(options: ServiceOptions) {
    const settings = readSettings(options);
    const { paths } = settings;
    const folders = [paths.workspace, paths.data, paths.root, packagePath(".")].filter((folder) => folder.length > 3);
    const secrets = new Secrets(folders.map((folder) => folder + sep));
    secrets.add(secretsIn(settings.env));
    const log = createLog(settings.logLevel, secrets, options.log);
    [this.settings, this.secrets, this.log] = [settings, secrets, log];

    this.keyring.update([], settings.env);
    const { registry, rights, shares } = this;
    this.dispatch = new Dispatch({ secrets, log, shares, maxInFlight: settings.maxInFlight });
    this.state = createState({ settings, secrets, registry, rights, shares }, this.dispatch, log);
    this.dispatch.canaries.withdrawals.add(({ key }) =>
      log.warn(`The canary ${key} fails too often and is withdrawn.`),
    );
    this.threads = new Threads(this.state.store);
    this.model = new Model(settings, secrets);
    this.#logFile = new RotatingFile(join(paths.data, "logs"), settings.logFileBytes, log);
    this.callLog = new CallLog(this.#logFile, secrets);
    this.dispatch.recorders.push(this.callLog.record, this.metrics.record);
    this.host = {
      settings,
      log,
      services: contextServices(this),
      callNested: (...args) => callNested(this.dispatch, ...args),
      sourcesGrew: () => this.manifest.sourcesGrew(),
    };
    this.manifest = new LiveManifest({
      settings,
      secrets,
      log,
      registry: this.registry,
      keyring: this.keyring,
      runners: new Runners(this.host),
    });
  }

  static async start(options: ServiceOptions): Promise<Service> {
    const service = new Service(options);
    const { registry, registryIsDefault } = service.settings;
    try {
      if (options.needsManifest || !registryIsDefault || isFile(registry))
        await service.manifest.start(options.thorough ?? false);
    } catch (error) {
      await service.close();
      throw error;
    }
    if (options.runsJobs ?? true) {
      service.#followRights();
      await service.recallWithdrawals();
      service.state.runJobs();
    }
    return service;
  }

  /** Ends the calls and jobs that a reload takes away the right to. */
  #followRights(): void {
    let before = this.rights.snapshot();
    this.manifest.events.add(() => {
      cancelRevokedCalls(this.dispatch.inFlight, this.keyring, this.rights);
      void this.state.cancelRevokedJobs(before);
      before = this.rights.snapshot();
    });
  }

  /** Comes before a call by name, which could otherwise fall to a canary that was withdrawn. */
  async recallWithdrawals(): Promise<void> {
    if (this.manifest.catalog.slots.some(({ latest }) => latest.record.canary)) await this.state.recallWithdrawals();
  }

  readonly search = once(async () => {
    const { settings, model, log, state } = this;
    return new (await import("./search/search.ts")).Search({ settings, model, log, store: state.store });
  });

  /** Search as callers get it. */
  async findSkills(scope: Scope, query: string, limit = 20) {
    const { families, ...how } = await (await this.search()).rank(scope.view(), query, limit);
    return { skills: families.map(({ stable }) => stable.info), ...how };
  }

  readonly close = once(async () => {
    this.state.jobs.closing = true;
    await Promise.all([this.dispatch.drain(this.settings.shutdownMs), this.manifest.stopWatching()]);
    await Promise.all([this.manifest.close(), this.state.close()]);
    this.#logFile.close();
  });
}
