import type { Handler, Invocation, Runner } from "../../core/call/runner.ts";
import { runsCode } from "../../core/registry/registry.ts";
import { EntryCode } from "../../modules/entry-code.ts";
import type { Entry } from "../../modules/resolve-entry.ts";
import { entryFiles, isPython } from "../../modules/resolve-entry.ts";
import type { Finding } from "../../schema/finding.ts";
import { RefCountedMap } from "../../util/ref-counted-map.ts";
import type { Host, Kind } from "../kind.ts";
import { inlineRunner } from "./inline.ts";
import type { PythonPool } from "./python/python-pool.ts";
import { pythonRunner } from "./python/python-runner.ts";
import { workerRunner } from "./worker/worker-runner.ts";
import { WorkerSlots } from "./worker/worker-slots.ts";

interface EntryFields {
  entry: string;
  isolation?: "inline" | "worker";
}

class EntryRunner extends EntryCode<Handler, Runner> implements Runner {
  readonly reportsEffects: boolean;

  constructor(
    private readonly record: EntryFields,
    root: string,
    runnerFor: (entry: Entry) => Runner,
    host: Host,
  ) {
    super(record.entry, root, runnerFor, host.onSourcesAdded);
    // A program in the sandbox can change things only through its calls, which report for themselves.
    this.reportsEffects = runsCode(record);
  }

  get startsProcess(): boolean {
    return this.record.isolation === "worker" || isPython(this.resolve());
  }

  async survey(): Promise<Finding[]> {
    return this.inner?.survey?.() ?? [];
  }

  warmUp(call: Invocation) {
    return this.inner?.warmUp?.(call);
  }
}

/** A function in a file: JavaScript or TypeScript, inline or in a worker, or Python. */
export const entry: Kind<EntryFields> = {
  open(host) {
    const pools = new RefCountedMap<PythonPool>();
    const slots = new WorkerSlots(host.settings.maxWorkers);
    return (record, root) => {
      const runnerFor = (found: Entry) => {
        if (isPython(found)) return pythonRunner(found, record, root, pools, host);
        return record.isolation === "worker" ? workerRunner(found, record, slots, host) : inlineRunner(found, host);
      };
      return new EntryRunner(record, root, runnerFor, host);
    };
  },

  files: (record, root) => entryFiles(record.entry, root),
};
