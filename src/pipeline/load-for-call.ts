import type { Loadable } from "../core/registry/loadable.ts";
import { loadFailure, type Skill } from "../core/registry/skill.ts";
import type { Log } from "../core/values/types.ts";

/** Loads a skill, or one of its hooks. Throws what the caller is told if that fails, and logs each cause once. */
export async function loadForCall<Loaded>(loadable: Loadable<Loaded>, skill: Skill, log: Log): Promise<Loaded> {
  const knownCause = loadable.loadError?.message;
  await loadable.load();
  if (loadable.loaded) return loadable.loaded;
  if (loadable.refusal) throw loadable.refusal;
  const cause = loadable.loadError?.message;
  if (cause !== knownCause) log.error(`${loadable.label} does not load: ${cause}`);
  throw loadFailure(skill, loadable);
}
