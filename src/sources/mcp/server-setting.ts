import { resolve } from "node:path";
import type { OAuthRecord } from "../../core/registry/connection.ts";
import { errorAt, type Finding, warningAt } from "../../schema/finding.ts";
import type { Env } from "../../settings/env.ts";
import { secretsIn } from "../../settings/secrets-in-env.ts";
import { defined, pointerTo } from "../../util/json.ts";
import { didYouMean } from "../../util/text.ts";

const OAUTH_KEYS = ["perUser", "clientId", "clientSecret", "scope"] as const;

type Revision = 2025 | 2026;
type Texts = Record<string, string | number | boolean>;

/** One entry of `mcpServers`, as `schema.json` describes it. */
export interface ServerRecord {
  command?: string;
  args?: (string | number)[];
  env?: Texts;
  cwd?: string;
  url?: string;
  serverUrl?: string;
  httpUrl?: string;
  headers?: Texts;
  oauth?: boolean | Pick<OAuthRecord, (typeof OAUTH_KEYS)[number]>;
  type?: string;
  transport?: string;
  disabled?: boolean;
  enabled?: boolean;
  prefix?: string;
  trustHints?: boolean;
  asks?: boolean;
  revision?: Revision;
}

export interface Program {
  command: string;
  args: string[];
  env: Record<string, string>;
  cwd: string;
}

export interface Endpoint {
  url: string;
  headers: Record<string, string>;
  /** Absent where the entry does not say, and the server is tried with both. */
  transport?: "sse" | "streamable";
  oauth?: OAuthRecord;
}

export type Address = (Program | Endpoint) & { mayAsk?: boolean; revision?: Revision };

export interface ServerSetting {
  /** Absent where a finding says why the server cannot be reached. */
  address?: Address;
  findings: Finding[];
  secrets: string[];
}

const USED =
  "command args env cwd url serverUrl httpUrl headers oauth type transport disabled enabled prefix trustHints asks revision";
/** These only tell a desktop client what to show, or what not to ask about. */
const IGNORED = "description name autoApprove alwaysAllow trust transportType dev gallery version";
const KNOWN_KEYS = `${USED} ${IGNORED}`.split(" ");

/** Ours, and what desktop clients write: ${NAME}, ${env:NAME} and ${NAME:-default}. */
const VARIABLE = /\{\{\s*env\.(\w+)\s*\}\}|\$\{(?:env:)?([\w:-]+?)(?::-([^}]*))?\}/g;
const CREDENTIAL_HEADER = /auth|key|token|secret|cookie|password/i;

function unknownKeys(record: ServerRecord): Finding[] {
  return Object.keys(record)
    .filter((key) => !KNOWN_KEYS.includes(key))
    .map((key) => {
      const remedy = didYouMean(key, USED.split(" ")) || ' To hide a tool or set its deadline, use "overrides".';
      return warningAt(pointerTo("", key), `"${key}" has no effect here.${remedy}`);
    });
}

export const urlOf = ({ url, serverUrl, httpUrl }: ServerRecord) => url ?? serverUrl ?? httpUrl;

/** VS Code writes "http" for a server of either kind. */
function transportOf({ type, transport = type }: ServerRecord): Endpoint["transport"] {
  if (transport === "sse" || type === "sse") return "sse";
  return /^streamable/.test(`${transport}`) ? "streamable" : undefined;
}

function addressOf(record: ServerRecord, root: string, fill: (text: unknown) => string): Address {
  const fillEach = (texts: Texts = {}) =>
    Object.fromEntries(Object.entries(texts).map(([name, text]) => [name, fill(text)]));
  const { perUser, clientId, clientSecret, scope } = typeof record.oauth === "object" ? record.oauth : {};
  const protocol = { mayAsk: record.asks !== false, revision: record.revision };
  if (!record.command)
    return {
      url: fill(urlOf(record)),
      headers: fillEach(record.headers),
      transport: transportOf(record),
      ...protocol,
      oauth: !record.oauth ? undefined : { perUser, ...fillEach(defined({ clientId, clientSecret, scope }) as Texts) },
    };
  const cwd = resolve(root, fill(record.cwd ?? "."));
  return {
    command: fill(record.command),
    args: (record.args ?? []).map(fill),
    env: fillEach(record.env),
    cwd,
    ...protocol,
  };
}

const credentialsIn = (headers: string[][]) =>
  headers.filter(([name = ""]) => CREDENTIAL_HEADER.test(name)).map(([, value = ""]) => value.replace(/^\w+ /, ""));

/** As in `--api-key X`, `--token=X`, `-e TOKEN=X` and `--header "Authorization: Bearer X"`. */
function secretsInArguments(args: string[]): string[] {
  return args.flatMap((word, index) => {
    const flag = /^-+([\w-]+)$/.exec(args[index - 1] ?? "")?.[1] ?? "";
    const [, name = flag, value = word] = /^-*([\w-]+)=(.+)$/s.exec(word) ?? [];
    const header = /^([\w-]+): *(?!\/\/)(.+)$/.exec(value)?.slice(1);
    return [...secretsIn({ [name.replaceAll("-", "_")]: value }), ...credentialsIn(header ? [header] : [])];
  });
}

/** Desktop clients' files hold their keys as plain text, so those count as secrets too. */
function secretsOf(address: Address): string[] {
  if ("command" in address) return [...secretsIn(address.env), ...secretsInArguments(address.args)];
  const { url, headers, oauth } = address;
  return [
    ...secretsIn({ url }),
    ...credentialsIn(Object.entries(headers)),
    ...(oauth?.clientSecret ? [oauth.clientSecret] : []),
  ];
}

function addressError(address: Address): Finding | undefined {
  if ("command" in address) return undefined;
  const url = URL.parse(address.url);
  if (!url || !/^https?:$/.test(url.protocol)) return errorAt("/url", "This is not a URL. Start it with https://.");
  if (url.username || url.password)
    return errorAt("/url", 'A password cannot be in the URL. Send it in "headers", as Authorization.');
  const invalid = Object.entries(address.headers).find(([name, text]) => /[^\w.-]/.test(name) || /[^ -~\t]/.test(text));
  return invalid && errorAt(pointerTo("/headers", invalid[0]), "A header must be ASCII, on one line. Correct it.");
}

/** A misspelt "perUser" would have everybody act as an admin, so here an unknown key is an error. */
function oauthError({ oauth, command }: ServerRecord): Finding | undefined {
  if (oauth && command) return errorAt("/oauth", 'Only a server with a "url" takes this. Remove it.');
  const key = Object.keys(oauth ?? {}).find((each) => !(OAUTH_KEYS as readonly string[]).includes(each));
  if (key === undefined) return undefined;
  return errorAt(
    pointerTo("/oauth", key),
    `"${key}" has no meaning here.${didYouMean(key, OAUTH_KEYS) || " Remove it."}`,
  );
}

/** Where a server is, with its variables filled in. Pointers start at its entry. */
export function readServerSetting(server: string, record: ServerRecord, root: string, env: Env): ServerSetting {
  const findings = unknownKeys(record);
  const without = (finding: Finding) => ({ findings: [...findings, finding], secrets: [] });
  if (!record.command === !urlOf(record)) return without(errorAt("", 'A server has "command" or "url". Write one.'));
  const known: Env = { workspaceFolder: root, userHome: env.HOME ?? env.USERPROFILE, ...env };
  const unset = new Set<string>();
  const address = addressOf(record, root, (text) =>
    `${text}`.replace(VARIABLE, (_, ours?: string, theirs?: string, fallback?: string) => {
      const name = `${ours ?? theirs}`;
      const value = known[name] || fallback;
      if (value === undefined) unset.add(name);
      return value ?? "";
    }),
  );
  const prompt = [...unset].find((name) => name.startsWith("input:"));
  if (prompt) return without(errorAt("", `Nobody can be asked for "${prompt}". Write {{env.NAME}} in its place.`));
  if (unset.size > 0)
    return without(warningAt("", `The MCP server "${server}" is left out until you set ${[...unset].join(" and ")}.`));
  const error = addressError(address) ?? oauthError(record);
  return error ? without(error) : { address, findings, secrets: secretsOf(address) };
}
