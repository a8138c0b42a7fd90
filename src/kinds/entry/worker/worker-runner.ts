import type { Invocation, Runner } from "../../../core/call/runner.ts";
import type { SkillFields } from "../../../core/values/types.ts";
import type { Entry } from "../../../modules/resolve-entry.ts";
import { sourcesOf } from "../../../util/sources.ts";
import type { Host } from "../../kind.ts";
import { NotStartedError, SkillWorker } from "./skill-worker.ts";
import type { WorkerSlots } from "./worker-slots.ts";

const MAX_TRIES = 3;

/** Runs a skill in a worker of its own, and starts another whenever that one has stopped. */
export function workerRunner(
  { file, functionName }: Entry,
  { name, config }: SkillFields,
  slots: WorkerSlots,
  host: Host,
): Runner {
  const setup = { file: file as string, functionName, name, config, paths: host.settings.paths };
  const sources = sourcesOf([setup.file]);
  const untrack = host.modules.trackProcess(sources);
  const alive = new Set<SkillWorker>();
  let current: SkillWorker | undefined;
  let isReleased = false;
  let starting: Promise<void> | undefined;

  async function start(): Promise<void> {
    const worker = await slots.acquire(() => new SkillWorker(setup, sources, host));
    alive.add(worker);
    void worker.exited.then(() => alive.delete(worker));
    if (isReleased) worker.retire();
    await worker.loaded;
    current = worker;
  }

  function warmUp(): Promise<void> | undefined {
    if (current?.acceptsCalls) return undefined;
    starting ??= start().finally(() => {
      starting = undefined;
    });
    return starting;
  }

  /** A call that was still queued when its worker exited is retried on a new worker. */
  function run(call: Invocation, tries = 1): Promise<unknown> {
    return (current as SkillWorker).run(call).catch(async (error) => {
      if (!(error instanceof NotStartedError) || tries === MAX_TRIES) throw error;
      if (!call.lifetime.abortReason) await warmUp();
      if (call.lifetime.abortReason) throw call.lifetime.abortReason;
      return run(call, tries + 1);
    });
  }

  return {
    pointer: "/entry",
    async load() {
      await warmUp();
      return Object.assign((call: Invocation) => run(call), { convertsArguments: current?.convertsArguments });
    },
    warmUp,
    sources: () => sources,
    async release() {
      isReleased = true;
      untrack();
      for (const each of alive) each.retire();
      await Promise.all([...alive].map(({ exited }) => exited));
    },
  };
}
