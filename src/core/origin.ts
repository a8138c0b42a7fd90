import type { JsonObject } from "../util/json.ts";
import { deepFreeze, defined, isObject } from "../util/json.ts";
import { toJson } from "./json-value.ts";
import type { TraceContext } from "./tracing.ts";

export interface Caller {
  readonly name: string;
  readonly admin: boolean;
  /** The manifest scope that the caller is confined to. */
  readonly scope?: string;
  /** What its token, its `clients` entry or the host program says of it. */
  readonly claims?: Readonly<JsonObject>;
}

/** A program's user object may hold more than JSON. Such a claim is left out. */
function jsonClaims(claims: object): JsonObject {
  const entries = Object.entries(defined(claims)).flatMap(([name, value]) => {
    try {
      return [[name, toJson(value)]];
    } catch {
      return [];
    }
  });
  return Object.fromEntries(entries);
}

/** A frozen copy, which no handler or hook can change for those after it. */
export const frozenCaller = ({
  name,
  admin = false,
  scope,
  claims,
}: Omit<Caller, "admin"> & { admin?: boolean }): Caller =>
  deepFreeze(defined({ name, admin, scope, claims: isObject(claims) ? jsonClaims(claims) : undefined }));

export const LOCAL_CALLER: Caller = Object.freeze({ name: "local", admin: true });

/** Who is calling, and from where. It is JSON: nested calls inherit it whole, and a job stores it whole. */
export interface Origin {
  readonly caller: Caller;
  /** Keeps a user on one side of a canary. */
  readonly routingKey?: string;
  readonly threadId?: string;
  /** The stored subagent that it is part of. */
  readonly subagentId?: string;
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
