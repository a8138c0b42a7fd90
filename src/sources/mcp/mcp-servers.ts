import { resolve } from "node:path";
import { howToConnect } from "../../core/call/account.ts";
import { acquireConnection } from "../../kinds/acquire-connection.ts";
import type { Host } from "../../kinds/kind.ts";
import { errorAt, type Finding, under, warningAt } from "../../schema/finding.ts";
import { isObject, type Json, pointerTo } from "../../util/json.ts";
import { RefCountedMap } from "../../util/ref-counted-map.ts";
import { isFile } from "../../util/sources.ts";
import type { OfferedSkill, Provider, Source, SourceModule } from "../source.ts";
import { Mount, type MountState } from "./mount.ts";
import { mountedSkills } from "./mounted-skills.ts";
import { prefixOf } from "./names.ts";
import { type Address, readServerSetting, type ServerRecord } from "./server-setting.ts";

interface Entry {
  provider: Provider;
  skills: OfferedSkill[];
  mount?: Mount;
  release?(): Promise<void>;
}

const recordsIn = (setting: Json) =>
  Object.entries(isObject(setting) ? setting : {}).filter(([, record]) => isObject(record)) as [string, ServerRecord][];

const filesRunBy = (address: Address) =>
  "command" in address
    ? [address.command, ...address.args].map((word) => resolve(address.cwd, word)).filter(isFile)
    : [];

function stateFindings({ name, state, isAwaited, failure }: MountState): Finding[] {
  if (state === "needs account") {
    const remedy = `An admin must connect one ${howToConnect({ name })}.`;
    return [warningAt("", `The MCP server "${name}" has no account to list its tools with. ${remedy}`)];
  }
  if (state === "down") return [errorAt("", `The MCP server "${name}" is down, and will be tried again. ${failure}`)];
  return state === "starting" && !isAwaited ? [errorAt("", `The MCP server "${name}" has not answered yet.`)] : [];
}

/** Clients request a resource or a prompt without naming its server, so duplicates are ambiguous. */
function reportDuplicates(entries: Entry[]): void {
  const owners = new Map<string, string>();
  for (const { mount, provider } of entries) {
    const { resources = [], resourceTemplates = [] } = mount?.lists?.resources ?? {};
    const keys = [
      ...[...resources, ...resourceTemplates].map(({ uri, uriTemplate }) => `the resource ${uri ?? uriTemplate}`),
      ...(mount?.lists?.prompts ?? []).map(({ name }) => `the prompt ${provider.prefix}${name}`),
    ];
    const duplicate = keys.find((key) => owners.has(key));
    const message = `"${owners.get(`${duplicate}`)}" has ${duplicate} too, and answers for it where a caller sees both.`;
    if (duplicate) provider.findings.push(warningAt(pointerTo("", provider.status.name), message));
    for (const key of keys) if (!owners.has(key)) owners.set(key, provider.status.name);
  }
}

/** The manifest's `mcpServers`. `list` never waits for a server: each calls `changed` when it has something new. */
class McpServers implements Source {
  readonly #mounts = new RefCountedMap<Mount>();
  #entries: Entry[] = [];

  constructor(
    private readonly host: Host,
    private readonly changed: () => void,
  ) {}

  list(setting: Json): OfferedSkill[] {
    const before = this.#entries;
    this.#entries = recordsIn(setting).map(([name, record]) => this.#entryFor(name, record));
    for (const { release } of before) void release?.();
    reportDuplicates(this.#entries);
    return this.#entries.flatMap(({ skills }) => skills);
  }

  providers(): Provider[] {
    return this.#entries.map(({ provider }) => provider);
  }

  close(): Promise<void> {
    return this.#mounts.closeAll();
  }

  #entryFor(name: string, record: ServerRecord): Entry {
    const { host } = this;
    const pointer = pointerTo("", name);
    const idle = (state: string, findings: Finding[]): Provider => ({
      status: { name, state, tools: 0 },
      prefix: prefixOf(name, record),
      list: "missing",
      findings: under(pointer, findings),
      files: [],
    });
    if (record.disabled || record.enabled === false) return { provider: idle("disabled", []), skills: [] };
    const { paths, env } = host.settings;
    const { address, findings, secrets } = readServerSetting(name, record, paths.root, env);
    if (!address) return { provider: idle("left out", findings), skills: [] };
    host.secrets.add(secrets);

    const acquire = () =>
      acquireConnection(this.#mounts, [name, address], () => new Mount(name, address, host, this.changed), host);
    const { connection: mount, handle } = acquire();
    const { lists } = mount;
    const offered =
      lists &&
      mountedSkills({ mount, record, scrub: host.secrets.scrubResult, acquire: () => acquire().handle }, lists);
    const provider: Provider = {
      ...idle(mount.state, [...findings, ...stateFindings(mount), ...(offered?.findings ?? [])]),
      lacksTools: offered?.lacksTools,
      files: filesRunBy(address),
      account: mount.account,
      async ping() {
        const now = await mount.ping();
        const isUnlisted = now.state === "down" && mount.state === "connected";
        const own = isUnlisted
          ? [errorAt("", `The MCP server "${now.name}" did not list its tools. ${now.failure}`)]
          : stateFindings(now);
        return { state: now.state, findings: [...findings, ...own, ...(offered?.findings ?? [])] };
      },
    };
    provider.status.tools = offered?.skills.filter(({ record }) => record.offeredAs?.tool).length ?? 0;
    if (lists) provider.list = "known";
    else if (mount.isAwaited) provider.list = "awaited";
    const skills = offered?.skills.map((skill) => ({ ...skill, pointer })) ?? [];
    return { provider, skills, mount, release: handle.release };
  }
}

export const open: SourceModule["open"] = (host, changed) => new McpServers(host, changed);

export const prefixesOf = (setting: Json): string[] =>
  recordsIn(setting).map(([name, record]) => prefixOf(name, record));
