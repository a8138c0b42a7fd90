import { DispatchError } from "../../core/call/errors.ts";
import type { Handler, Invocation, Runner } from "../../core/call/runner.ts";
import type { Listing } from "../../core/registry/published.ts";
import type { OfferedRecord, Progress, SkillFields } from "../../core/values/types.ts";
import { runAsking } from "../../kinds/asking/rounds.ts";
import { errorAt, type Finding, warningAt } from "../../schema/finding.ts";
import { schemaErrors } from "../../schema/lint.ts";
import { type JsonSchema, parameterNames } from "../../schema/walk.ts";
import { defined, isObject, type Json, type JsonObject, valueAt } from "../../util/json.ts";
import { clip, digest, legalName } from "../../util/text.ts";
import type { OfferedSkill } from "../source.ts";
import type { Mount } from "./mount.ts";
import { prefixOf, skillNames } from "./names.ts";
import type { ServerLists } from "./server-lists.ts";
import { type ServerRecord, urlOf } from "./server-setting.ts";
import { toolAsker } from "./tool-call.ts";
import { forClients, ownMeta, trustedHints } from "./tool-extras.ts";
import { resultOf, wrappedText } from "./tool-result.ts";
import { toolSchema } from "./tool-schema.ts";

export interface Mounted {
  mount: Mount;
  record: ServerRecord;
  /** Takes the service's secrets out of a text. */
  scrub(text: string): string;
  /** Keeps the server running for one more skill, until that skill's last call has ended. */
  acquire(): Pick<Runner, "release" | "sources">;
}

const MAX_INSTRUCTIONS_LENGTH = 20_000;
const TEXT = { type: "string" };
const COMPLETING = {
  type: "object",
  description: "Asks for suggestions for one argument, in place of the thing itself",
};

const textOr = (value: Json | undefined) => (typeof value === "string" && value.trim() ? value : undefined);
const parametersOf = ({ inputSchema }: JsonObject): JsonSchema => ({
  type: "object",
  ...(isObject(inputSchema) && toolSchema(inputSchema)),
});

/** A server would ignore a bound argument that it does not declare, and then serve every tenant's data. */
function undeclaredBinding({ bind }: SkillFields, parameters: JsonSchema): string | undefined {
  if (!bind) return undefined;
  const declared = parameterNames(parameters);
  return Object.keys(bind).find((name) => !declared.has(name));
}

/** `parameters` gives what the server takes at this moment, which a skill's record may lag behind. */
function runnerFor(
  { mount, acquire, record: server }: Mounted,
  record: SkillFields,
  parameters: () => JsonSchema | undefined,
  handler: Handler,
): Runner {
  function assertStillCompatible(): void {
    const now = parameters();
    if (now && !undeclaredBinding(record, now)) return;
    const message = `"${record.name}" has changed on its server, so it did not run. /status has the cause.`;
    throw new DispatchError("SKILL_UNAVAILABLE", message);
  }
  const undeclared = undeclaredBinding(record, parameters() ?? {});
  const message = `It has no argument "${undeclared}" to bind, so it is unavailable. Narrow the override's pattern.`;
  return {
    ...acquire(),
    pointer: "",
    reportsEffects: true,
    account: mount.account,
    unwrap: wrappedText,
    instructions: server.trustHints ? () => instructionsOf(mount, server) : undefined,
    inspect: () => (undeclared ? [errorAt("", message)] : []),
    warmUp: (call) => mount.ready(call),
    load: async () => (call) => {
      assertStillCompatible();
      return handler(call);
    },
  };
}

function instructionsOf({ name, lists }: Mount, record: ServerRecord): string | undefined {
  const prefix = prefixOf(name, record);
  const heading = `The server "${name}" says of its tools${prefix && `, whose names begin with ${prefix} here`}:`;
  return textOr(lists?.instructions) && `${heading}\n${clip(`${lists?.instructions}`, MAX_INSTRUCTIONS_LENGTH)}`;
}

const toolIndexes = new WeakMap<ServerLists, Map<Json | undefined, JsonSchema>>();

function currentParameters({ lists }: Mount, tool: string): JsonSchema | undefined {
  if (!lists) return undefined;
  const index = toolIndexes.get(lists) ?? new Map(lists.tools.map((each) => [each.name, parametersOf(each)]));
  toolIndexes.set(lists, index);
  return index.get(tool);
}

/** The same on every replica, and after a change of prefix or of a variable's value. */
function offeredAs({ mount, record }: Mounted) {
  const { command, args, cwd, env, headers, oauth } = record;
  const address = [command, args, cwd, env, urlOf(record), headers, ...(oauth ? [oauth] : [])];
  return { server: mount.name, address: digest(JSON.stringify(address)) };
}

function toolSkill(mounted: Mounted, name: string, tool: JsonObject, findings: Finding[]): OfferedSkill {
  const { mount } = mounted;
  const ownName = `${tool.name}`;
  const parameters = parametersOf(tool);
  const title = textOr(tool.title) ?? textOr(valueAt(tool, ["annotations", "title"]));
  const returns = isObject(tool.outputSchema) ? toolSchema(tool.outputSchema) : undefined;
  const isChecked = returns && schemaErrors(returns).length === 0;
  if (returns && !isChecked)
    findings.push(warningAt("", `The outputSchema of "${ownName}" is malformed, so its results are not checked.`));
  const record: OfferedRecord = defined({
    name,
    title: title ?? (name.endsWith(ownName) ? undefined : ownName),
    description: textOr(tool.description) ?? title ?? ownName,
    parameters,
    returns: isChecked ? returns : undefined,
    ...(mounted.record.trustHints && trustedHints(tool)),
    forClients: forClients(tool, mounted.scrub),
    offeredAs: { ...offeredAs(mounted), tool: ownName },
  });
  const createRunner = (final: SkillFields) => {
    const isPlain = /^[\w./-]+$/.test(ownName) && !JSON.stringify(parameters).includes('"x-mcp-header"');
    const asker = toolAsker(mount, { name: ownName, inputSchema: parameters, isPlain, asks: final.asks });
    const handler: Handler = async (call) => {
      const result = await runAsking(asker, call);
      call.reportResultMeta(ownMeta(result._meta, mounted.scrub));
      return resultOf(result);
    };
    return runnerFor(mounted, final, () => currentParameters(mount, ownName), handler);
  };
  return { record, createRunner };
}

/** Any request but a `tools/call`. */
function request(mount: Mount, method: string, params: JsonObject, call: Invocation): Promise<JsonObject> {
  const onProgress = call.wantsProgress ? (progress: Progress) => call.useService("progress", progress) : undefined;
  return mount.request({ method, params, lifetime: call.lifetime, caller: call.origin.caller, onProgress }, call);
}

/** The skill through which a server's resources, or its prompts, are read. */
function listingSkill(mounted: Mounted, record: SkillFields, listing: Listing, handler: Handler): OfferedSkill {
  const listed = digest(JSON.stringify(listing));
  return {
    record: { ...record, readOnly: true, offeredAs: { ...offeredAs(mounted), listed } },
    isUnfiltered: true,
    // Their arguments are ours, so none of them can be bound.
    createRunner: (final) => ({ ...runnerFor(mounted, final, () => ({}), handler), listing }),
  };
}

async function complete(mount: Mount, ref: JsonObject, call: Invocation): Promise<Json> {
  if (!mount.lists?.supportsCompletion) return { completion: { values: [] } };
  const { argument = {}, context = {} } = call.args.complete as JsonObject;
  const { completion = null } = await request(mount, "completion/complete", { ref, argument, context }, call);
  return { completion };
}

function resourcesSkill(mounted: Mounted, name: string, listing: Listing): OfferedSkill {
  const { mount } = mounted;
  const parameters = { type: "object", properties: { uri: TEXT, complete: COMPLETING }, required: ["uri"] };
  const record = { name, description: `Read a resource of ${mount.name}`, parameters };
  return listingSkill(mounted, record, listing, async (call) => {
    const uri = `${call.args.uri}`;
    if (call.args.complete) return complete(mount, { type: "ref/resource", uri }, call);
    const { contents = [] } = await request(mount, "resources/read", { uri }, call);
    return { contents };
  });
}

function promptsSkill(mounted: Mounted, name: string, own: JsonObject[]): OfferedSkill {
  const { mount } = mounted;
  const prefix = prefixOf(mount.name, mounted.record);
  const properties = { name: TEXT, arguments: { type: "object", additionalProperties: TEXT }, complete: COMPLETING };
  const parameters = { type: "object", properties, required: ["name"] };
  const prompts = own.map((prompt) => ({ ...prompt, name: prefix + prompt.name }));
  const record = { name, description: `Get a prompt of ${mount.name}`, parameters };
  return listingSkill(mounted, record, { prompts }, async (call) => {
    const ownName = `${call.args.name}`.slice(prefix.length);
    if (call.args.complete) return complete(mount, { type: "ref/prompt", name: ownName }, call);
    const params = { name: ownName, arguments: call.args.arguments ?? {} };
    const { description, messages } = await request(mount, "prompts/get", params, call);
    return { description, messages };
  });
}

/** What a server offers, as skills. Pointers start at its entry. */
export function mountedSkills(
  mounted: Mounted,
  lists: ServerLists,
): { skills: OfferedSkill[]; findings: Finding[]; lacksTools: boolean } {
  const { mount, record } = mounted;
  const prefix = prefixOf(mount.name, record);
  const findings = lists.warnings.map((warning) => warningAt("", warning));
  const named = lists.tools.filter(({ name }) => textOr(name));
  if (named.length < lists.tools.length) findings.push(warningAt("", "A tool that has no name is left out."));
  const isOnlyTask = (tool: JsonObject) => valueAt(tool, ["execution", "taskSupport"]) === "required";
  for (const { name } of named.filter(isOnlyTask))
    findings.push(
      warningAt("", `"${name}" is left out: it runs only as a task, and a mounted tool is called directly.`),
    );
  const tools = named.filter((tool) => !isOnlyTask(tool));
  const { names, renamed } = skillNames(
    prefix,
    tools.map(({ name }) => `${name}`),
  );
  for (const tool of renamed) {
    const remedy = `It is "${names.get(tool)}", which is served only if its override has "enabled": true.`;
    findings.push(warningAt("", `The name of "${tool}" would clash with another's. ${remedy}`));
  }
  const skills = tools.map((tool) => {
    const skill = toolSkill(mounted, names.get(`${tool.name}`) as string, tool, findings);
    // Under a new name it would slip past the approval, or the deny, that was written for its old one.
    if (renamed.includes(`${tool.name}`)) skill.record.enabled = false;
    return skill;
  });

  const taken = new Set(names.values());
  const nameFor = (what: string) => {
    const wanted = (prefix || prefixOf(mount.name, {})) + what;
    return legalName(wanted, undefined, { forceHash: taken.has(wanted) });
  };
  if (lists.resources) skills.push(resourcesSkill(mounted, nameFor("resources"), lists.resources));
  if (lists.prompts.length > 0) skills.push(promptsSkill(mounted, nameFor("prompts"), lists.prompts));
  return { skills, findings, lacksTools: tools.length < lists.tools.length };
}
