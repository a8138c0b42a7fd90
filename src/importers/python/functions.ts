import {
  describeModule,
  type FunctionSchema,
  type ModuleDescription,
} from "../../kinds/entry/python/describe-module.ts";
import type { Settings } from "../../settings/settings.ts";
import { messageOf } from "../../util/text.ts";

export interface PythonFunction {
  file: string;
  functionName: string;
  schema: FunctionSchema;
}

/** A function that cannot be a skill or, with no `functionName`, a module that does not load. */
export interface Skipped {
  file: string;
  functionName?: string;
  reason: string;
  /** What becomes of an earlier record, if it does not stay as it is. */
  earlierRecord?: "dropped" | "switchedOff";
}

export type PythonModule = ModuleDescription & { file: string };

const NOT_SKILLS = new Map([
  ["main", "it starts a program"],
  ["dispose", "it runs at shutdown"],
]);

/** Runs a module, and reads its functions. */
export async function readModule(file: string, cwd: string, settings: Settings): Promise<PythonModule | Skipped> {
  try {
    return { file, ...(await describeModule(file, cwd, settings)) };
  } catch (error) {
    return { file, reason: `it does not load. ${messageOf(error).replace(/\.$/, "")}` };
  }
}

export function publicFunctions({ file, functions }: PythonModule): (PythonFunction | Skipped)[] {
  return [...functions]
    .filter(([, { isPublic }]) => isPublic)
    .map(([functionName, described]) => {
      if ("unusable" in described) return { file, functionName, reason: described.unusable };
      const reason = described.unconverted[0] ?? NOT_SKILLS.get(functionName);
      return reason ? { file, functionName, reason } : { file, functionName, schema: described };
    });
}
