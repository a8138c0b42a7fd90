import type { Family } from "../core/registry/layer.ts";
import { runsCode, savesSkills } from "../core/registry/registry.ts";
import type { View } from "../core/registry/view.ts";

function findSandbox({ families }: View): Family | undefined {
  if (!families.some(({ stable }) => savesSkills(stable.record))) return undefined;
  return families.find(({ stable }) => runsCode(stable.record));
}

/** The `run_code` of a scope's view, if that has `save_skill` too. Saved skills need both. */
export const sandboxIn = (view: View): Family | undefined => view.derive(findSandbox, findSandbox);
