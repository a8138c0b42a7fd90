import { cancelRevokedCalls } from "../access/cancel-revoked-calls.ts";
import type { Rights } from "../access/rights.ts";
import type { Reloader } from "../catalog/reloader.ts";
import { cancelRevokedJobs } from "../jobs/cancel-revoked-jobs.ts";
import type { JobSystem } from "../jobs/system.ts";
import type { Pipeline } from "../pipeline/pipeline.ts";
import { accountNames } from "./account-specs.ts";
import type { RemovedClients } from "./removed-clients.ts";

interface Parts {
  reloader: Reloader;
  rights: Rights;
  pipeline: Pipeline;
  jobSystem: JobSystem;
}

/** Ends the calls, jobs, waits and accounts that a reload takes away the grounds for. */
export function followReloads({ reloader, rights, pipeline, jobSystem }: Parts, removedClients: RemovedClients): void {
  const { catalog } = reloader;
  const { parts } = jobSystem;
  const clientNames = () => catalog.manifest.clients.map(({ name }) => name);
  let before = { rights: rights.snapshot(), clients: clientNames() };
  void parts.accountWaits.wakeStranded(accountNames(catalog), []);
  reloader.events.add(() => {
    const kept = new Set(clientNames());
    const removed = before.clients.filter((name) => !kept.has(name));
    cancelRevokedCalls(pipeline.inFlight.calls.items(), rights);
    const stopping = cancelRevokedJobs(parts, before.rights).then(() =>
      parts.accountWaits.wakeStranded(accountNames(catalog), removed),
    );
    for (const name of removed) removedClients.add(name, stopping);
    before = { rights: rights.snapshot(), clients: [...kept] };
  });
}
