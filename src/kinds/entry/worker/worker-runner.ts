import type { Entry } from "../../../modules/resolve-entry.ts";
import type { Host, ManifestRunner, SkillRecord } from "../../kind.ts";
import { SkillWorker } from "./skill-worker.ts";
import type { WorkerPlaces } from "./worker-places.ts";

/** Runs a skill in a worker of its own, and starts another whenever that one has stopped. */
export function workerRunner(
  { file, functionName }: Entry,
  { name, config }: SkillRecord,
  places: WorkerPlaces,
  host: Host,
): ManifestRunner {
  const setup = { file: file as string, functionName, name, config, paths: host.settings.paths };
  const sources = host.settings.envFile.asSources();
  const alive = new Set<SkillWorker>();
  let current: SkillWorker | undefined;
  let isReleased = false;
  let starting: Promise<void> | undefined;

  async function start(): Promise<void> {
    const worker = await places.take(() => new SkillWorker(setup, sources, host));
    alive.add(worker);
    void worker.exited.then(() => alive.delete(worker));
    if (isReleased) worker.retire();
    await worker.loaded;
    current = worker;
  }

  function warmUp(): Promise<void> | undefined {
    if (current?.takesCalls) return undefined;
    starting ??= start().finally(() => {
      starting = undefined;
    });
    return starting;
  }

  return {
    pointer: "/entry",
    async load() {
      await warmUp();
      return (args, call) => (current as SkillWorker).run(args, call);
    },
    warmUp,
    sources: () => sources,
    async release() {
      isReleased = true;
      for (const each of alive) each.retire();
      await Promise.all([...alive].map(({ exited }) => exited));
    },
  };
}
