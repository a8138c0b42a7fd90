import type { Rights } from "../access/rights.ts";
import type { CallRequest } from "../core/call.ts";
import type { CallResult } from "../core/call-result.ts";
import type { FairShare } from "../core/fair-share.ts";
import type { Registry } from "../core/registry.ts";
import type { Secrets } from "../core/secrets.ts";
import type { Settings } from "../settings/settings.ts";
import type { Store } from "../store/store.ts";
import type { JobReader } from "./job-reader.ts";
import type { JobTable } from "./job-table.ts";
import type { JobTargets } from "./job-targets.ts";

/** What the job system is given by the service. */
export interface ServiceParts {
  store: Store;
  registry: Registry;
  settings: Settings;
  secrets: Secrets;
  rights: Rights;
  shares: FairShare;
}

/** What the parts of the job system share. */
export interface JobParts extends ServiceParts {
  table: JobTable;
  reader: JobReader;
  targets: JobTargets;
}

/** What runs a job's call. */
export interface CallTaker {
  readonly closing: boolean;
  call(name: string, args: unknown, request: CallRequest): Promise<CallResult>;
}
