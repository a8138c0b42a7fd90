import type { Registry } from "../core/registry.ts";
import type { Secrets } from "../core/secrets.ts";
import type { Settings } from "../settings/settings.ts";
import type { JobTable } from "./job-table.ts";
import type { Store } from "./store.ts";

/** What the parts of the job system share. */
export interface JobParts {
  store: Store;
  table: JobTable;
  registry: Registry;
  settings: Settings;
  secrets: Secrets;
}
