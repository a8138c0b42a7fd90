import type { Json, JsonObject } from "../../util/json.ts";
import { canonicalJson, deepFreeze, defined, isObject } from "../../util/json.ts";
import { digest } from "../../util/text.ts";
import { jsonMembers } from "../values/json-value.ts";
import { DispatchError } from "./errors.ts";
import type { TraceContext } from "./tracing.ts";

export interface Caller {
  readonly name: string;
  readonly admin: boolean;
  /** The manifest scope that the caller is confined to. */
  readonly scope?: string;
  /** What its token, its `clients` entry or the host program says of it. */
  readonly claims?: Readonly<JsonObject>;
}

/** A frozen copy, which no handler or hook can change for those after it. */
export const frozenCaller = ({
  name,
  admin = false,
  scope,
  claims,
}: Omit<Caller, "admin"> & { admin?: boolean }): Caller =>
  deepFreeze(defined({ name, admin, scope, claims: isObject(claims) ? jsonMembers(claims) : undefined }));

function unlessEmpty(value: Json | undefined): Json | undefined {
  if (isObject(value)) return presentClaims(value);
  if (!Array.isArray(value)) return value === null || `${value}`.trim() === "" ? undefined : value;
  const items = value.flatMap((item) => [unlessEmpty(item)].filter((kept) => kept !== undefined));
  return items.length > 0 ? items : undefined;
}

export const isPresent = (claim: Json | undefined): boolean => claim !== undefined && unlessEmpty(claim) !== undefined;

/** Without those that are null or empty: two people who both have no organisation are not in the same one. */
export function presentClaims(claims: Readonly<JsonObject> = {}): JsonObject | undefined {
  const entries = Object.entries(claims).map(([name, value]) => [name, unlessEmpty(value)]);
  const present = entries.filter(([, value]) => value !== undefined);
  return present.length > 0 ? Object.fromEntries(present) : undefined;
}

/** These tell one token or session of a user from the next. */
const TOKEN_CLAIMS = new Set(
  `iat exp nbf jti auth_time nonce sid session_state acr amr cnf at_hash c_hash s_hash
   uti rh aio ipaddr origin_jti event_id rat`.split(/\s+/),
);

/** Issuers list a user's groups and roles in any order. */
function inOneOrder(value: Json): Json {
  if (Array.isArray(value)) return value.map((item) => canonicalJson(inOneOrder(item))).sort();
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, inOneOrder(item)]));
}

/** The same for two calls of one name that are made as the same user of the same tenant. Empty if there are no claims. */
export function claimsDigest({ claims }: Caller): string {
  const lasting = Object.entries(presentClaims(claims) ?? {}).filter(([name]) => !TOKEN_CLAIMS.has(name));
  return lasting.length > 0 ? digest(canonicalJson(inOneOrder(Object.fromEntries(lasting)))) : "";
}

export function requireAdmin({ admin }: Caller): void {
  if (!admin) throw new DispatchError("FORBIDDEN", "This is for admins. Use an admin's key.");
}

export const LOCAL_CALLER: Caller = Object.freeze({ name: "local", admin: true });

/** Who is calling, and from where. It is JSON: nested calls inherit it whole, and a job stores it whole. */
export interface Origin {
  readonly caller: Caller;
  /** Keeps a user on one side of a canary. */
  readonly routingKey?: string;
  /** The address that its request came to, which links to files begin with. It ends with "/". */
  readonly serviceUrl?: string;
  /** Where its caller finds the console, if any skill uses an account. */
  readonly consoleUrl?: string;
  readonly threadId?: string;
  /** The stored subagent that it is part of. */
  readonly subagentId?: string;
  /** The agent run, or the conversation, whose model chose it. */
  readonly runId?: string;
  /** It is made in plan mode, where only read-only skills run. */
  readonly isPlanning?: boolean;
  /** A person approved this call, or the one that it is part of. */
  readonly approved?: boolean;
  /** How many calls it is nested in. */
  readonly depth?: number;
  /** How many agents it is nested in. */
  readonly agents?: number;
  /** The innermost `agent` skill that it is part of. */
  readonly agent?: string;
  /** The span that it is part of, where tracing is on. */
  readonly trace?: TraceContext;
}
