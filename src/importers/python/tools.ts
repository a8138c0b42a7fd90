import type { FunctionDescription } from "../../kinds/entry/python/describe-module.ts";
import { type MarkedTool, type SourceGuard, withSourceGuards } from "../../kinds/entry/python/marked-tool.ts";
import type { PythonFunction, PythonModule, Skipped } from "./functions.ts";

/** A tool as one module has it. */
interface Sighting {
  file: string;
  functionName: string;
  described: FunctionDescription;
  tool: MarkedTool;
  /** How many tools that module has. */
  among: number;
}

interface Surroundings {
  /** The guards of files that were not loaded. */
  unknownGuards: SourceGuard[];
  /** By file, the functions under a tool's decorator. */
  decorated: Map<string, string[]>;
  hasRecord(file: string, functionName: string): boolean;
}

const UNREGISTERED =
  "no server or agent has it once its module has loaded. Register it there, not in a function that runs later";

export function sightingsIn({ file, functions }: PythonModule): Sighting[] {
  const marked = [...functions].flatMap(([functionName, described]) =>
    described.tool ? [{ file, functionName, described, tool: described.tool }] : [],
  );
  const among = marked.filter(({ described }) => described.isPublic).length;
  return marked.map((each) => ({ ...each, among }));
}

/** The module with the most tools is the one that puts the server together, and so sets it up. */
function preferred(sightings: Sighting[], { hasRecord }: Surroundings): Sighting {
  const rankOf = ({ file, functionName, described, tool, among }: Sighting) => [
    Number(described.isPublic),
    Number(hasRecord(file, functionName)),
    among,
    Number(tool.origin.startsWith(`${file}:`)),
  ];
  const compare = (one: number[], other: number[]) =>
    one.map((rank, at) => (other[at] as number) - rank).find(Boolean) ?? 0;
  return sightings.toSorted((one, other) => compare(rankOf(one), rankOf(other)))[0] as Sighting;
}

/** Whatever restricts a tool in one module restricts it. */
function strictest(tool: MarkedTool, sightings: Sighting[]): MarkedTool {
  const tools = sightings.map((each) => each.tool);
  const all = (key: "guards" | "problems" | "notes") => [...new Set(tools.flatMap((each) => each[key]))];
  return {
    ...tool,
    isDisabled: tools.some(({ isDisabled }) => isDisabled),
    needsApproval: tools.some(({ needsApproval }) => needsApproval),
    guards: all("guards"),
    problems: all("problems"),
    notes: all("notes"),
  };
}

function outcomeOf({ file, functionName, described, tool }: Sighting): PythonFunction | Skipped {
  const isRestricted = tool.isDisabled || tool.needsApproval || tool.guards.length > 0;
  const skip = (reason: string): Skipped => ({
    file,
    functionName,
    reason,
    earlierRecord: isRestricted ? "switchedOff" : undefined,
  });
  if (!described.isPublic) return skip("this file only imports it. Import the file that defines it");
  if (tool.isDisabled) return skip("it is disabled");
  if (tool.problems.length > 0) return skip(tool.problems.join("; "));
  if ("unusable" in described) return skip(described.unusable);
  const [unconverted] = described.unconverted;
  return unconverted ? skip(unconverted) : { file, functionName, schema: { ...described, tool } };
}

/** All else that a module has: helpers, prompts, resources, and tools that nothing has registered. */
function leftOutOf(module: PythonModule, tools: Sighting[], decorated: string[]): Skipped[] {
  const { file, functions, leftOut } = module;
  const registrations = (name: string) =>
    tools.filter(
      (each) => each.tool.definedAt === `${file}:${name}` || (each.file === file && each.functionName === name),
    ).length;
  const reasons = new Map<string, string>();
  for (const [name, { isPublic, tool }] of functions)
    if (isPublic && !tool && registrations(name) === 0) reasons.set(name, "it is not marked as a tool");
  for (const name of decorated) {
    const count = registrations(name);
    if (count < decorated.filter((each) => each === name).length)
      reasons.set(name, count > 0 ? "another function of this name has taken its place" : UNREGISTERED);
  }
  for (const { name, reason } of leftOut) reasons.set(name, reason);
  return [...reasons].map(([functionName, reason]) => ({ file, functionName, reason, earlierRecord: "dropped" }));
}

/** Each marked tool once, however many of the modules have it. */
export function markedTools(modules: PythonModule[], surroundings: Surroundings): (PythonFunction | Skipped)[] {
  const guards = [...modules.flatMap((module) => module.guards), ...surroundings.unknownGuards];
  const sightings = modules.flatMap(sightingsIn);
  // One module may have several tools of one origin, such as a method of two objects.
  const identityOf = (sighting: Sighting) => {
    const twins = sightings.filter(({ file, tool }) => file === sighting.file && tool.origin === sighting.tool.origin);
    return `${sighting.tool.origin}:${twins.indexOf(sighting)}`;
  };
  const identities = sightings.map(identityOf);
  const groups = [...new Set(identities)].map((identity) => sightings.filter((_, at) => identities[at] === identity));
  const distinct = groups.map((group) => {
    const sighting = preferred(group, surroundings);
    return { ...sighting, tool: withSourceGuards(strictest(sighting.tool, group), guards) };
  });
  return [
    ...distinct.map(outcomeOf),
    ...modules.flatMap((module) => leftOutOf(module, distinct, surroundings.decorated.get(module.file) ?? [])),
  ];
}
