import type { Entry } from "../entry.ts";
import type { Host, ManifestRunner, SkillRecord } from "../types.ts";
import { SkillWorker } from "./skill-worker.ts";

/** Runs a skill in a worker of its own, and starts another whenever that one has stopped. */
export function workerRunner({ file, functionName }: Entry, { name, config }: SkillRecord, host: Host): ManifestRunner {
  const sources = host.settings.envFile.asSources();
  const alive = new Set<SkillWorker>();
  let current: SkillWorker | undefined;

  function worker(): SkillWorker {
    if (current?.takesCalls) return current;
    const started = new SkillWorker(
      { file: file as string, functionName, name, config, paths: host.settings.paths },
      sources,
      host,
    );
    // Whoever needs the worker waits for this too, and hears of a failure there.
    started.loaded.catch(() => {});
    alive.add(started);
    void started.exited.then(() => alive.delete(started));
    current = started;
    return started;
  }

  return {
    pointer: "/entry",
    async load() {
      await worker().loaded;
      return (args, call) => worker().run(args, call);
    },
    warmUp: () => (worker().isLoaded ? undefined : worker().loaded),
    sources: () => sources,
    async release() {
      for (const each of alive) each.retire();
      await Promise.all([...alive].map(({ exited }) => exited));
    },
  };
}
