import { ArgumentsRefused, DispatchError, type ErrorInfo, SkillError } from "../../../core/call/errors.ts";
import { invalidResultError } from "../../../core/call/outcome.ts";
import type { Invocation, Runner } from "../../../core/call/runner.ts";
import { parametersOf } from "../../../core/registry/skill.ts";
import type { SkillFields } from "../../../core/values/types.ts";
import { type Entry, loadFailure, missingFunction } from "../../../modules/resolve-entry.ts";
import { argumentNames } from "../../../schema/argument-names.ts";
import { type Finding, isError, warningAt } from "../../../schema/finding.ts";
import { stringifyLike, withRoundedInt64 } from "../../../schema/int64.ts";
import type { RefCountedMap } from "../../../util/ref-counted-map.ts";
import { hasChanged } from "../../../util/sources.ts";
import type { Host } from "../../kind.ts";
import { pathsFor } from "../paths.ts";
import type { ModuleDescription } from "./describe-module.ts";
import { driftFindings } from "./drift.ts";
import { callEliciting } from "./eliciting.ts";
import type { PythonReply } from "./interpreter.ts";
import { guardFindings, toolFindings, withSourceGuards } from "./marked-tool.ts";
import { type Lane, PythonPool } from "./python-pool.ts";

interface FunctionInfo {
  isAsync?: boolean;
  takesContext?: boolean;
  /** These two are given for a tool that is marked for a framework. */
  needsApproval?: boolean;
  guards?: string[];
}

function resultOf(name: string, { value, error, expected, stack, passedOn, violations, invalidResult }: PythonReply) {
  if (violations) throw new ArgumentsRefused(violations);
  if (passedOn) throw passedOn.code ? DispatchError.from(passedOn as ErrorInfo) : new Error(passedOn.message);
  if (invalidResult) throw invalidResultError(name, invalidResult);
  if (error === undefined) return value;
  throw expected ? new SkillError(error) : Object.assign(new Error(error), { stack: stack ?? error });
}

function findingsOf(record: SkillFields, name: string, { functions, hasServer, guards }: ModuleDescription): Finding[] {
  const described = functions.get(name);
  const drift = driftFindings(record, described);
  if (described?.tool) return [...toolFindings(record, withSourceGuards(described.tool, guards)), ...drift];
  if (!described || !hasServer) return drift;
  return [
    warningAt("/entry", "This function is no tool of its file's MCP server. Is it meant to be called?"),
    ...drift,
  ];
}

/** Calls a Python function as `run(**args)`. The skills of one module share its interpreters. */
export function pythonRunner(
  { file = "", functionName }: Entry,
  record: SkillFields,
  root: string,
  pools: RefCountedMap<PythonPool>,
  host: Host,
): Runner {
  const { config, name } = record;
  const isFresh = (pool: PythonPool) => !pool.failed && !hasChanged(pool.sources);
  const { value: pool, release } = pools.acquire(file, () => new PythonPool(file, root, host), isFresh);
  let laneOf: (call: Invocation) => Lane;
  return {
    pointer: "/entry",
    async load() {
      const { error, value } = await pool.loaded;
      if (error !== undefined) loadFailure(error);
      const functions = new Map(Object.entries(value as Record<string, FunctionInfo>));
      const info = functions.get(functionName);
      if (!info) throw missingFunction(functionName, [...functions.keys()]);
      // An edit can add a guard while the service runs, when nobody runs `check`.
      for (const finding of guardFindings(record, { needsApproval: false, guards: [], ...info })) {
        if (isError(finding)) loadFailure(finding.message);
        host.log.warn(finding.message, { skill: name });
      }
      const isFrameworkTool = info.guards !== undefined;
      // A tool that is safe to repeat is replayed instead, which outlasts a restart.
      const staysOpen = isFrameworkTool && info.isAsync && !record.readOnly && !record.idempotent;
      const isShared = info.isAsync;
      const canCallSkills = [...functions.values()].some(({ takesContext }) => takesContext);
      laneOf = ({ origin: { depth = 0 } }) => (isShared ? "shared" : canCallSkills ? depth : 0);
      const declared = [...argumentNames(parametersOf(record))];
      const head = JSON.stringify({ name: functionName, isShared, declared }).slice(1, -1);
      const contextOf = ({ id: callId, origin: { caller, threadId } }: Invocation) =>
        JSON.stringify({ callId, caller, threadId, config, paths: pathsFor(host.settings.paths, caller) });
      const handler = async (call: Invocation) => {
        const args = stringifyLike(call.args, withRoundedInt64(call.args, call.skill.parameters));
        const members = [head, `"args":${args}`];
        if (call.isDryRun) members.push('"isDryRun":true');
        if (info.takesContext !== false) members.push(`"context":${contextOf(call)}`);
        return resultOf(
          name,
          await (staysOpen && !call.isDryRun
            ? callEliciting(pool, members.join(), call)
            : pool.call(members.join(), call)),
        );
      };
      return Object.assign(handler, { convertsArguments: true });
    },
    warmUp: (call) => pool.reserve(call, laneOf(call)),
    // A module that fails to load is reported by `load`, not here.
    survey: () =>
      pool.describe().then(
        (module) => findingsOf(record, functionName, module),
        () => [],
      ),
    sources: () => pool.sources,
    release,
  };
}
