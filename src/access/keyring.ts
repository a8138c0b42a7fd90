import { hash, timingSafeEqual } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Caller } from "../core/call/origin.ts";
import { frozenCaller, LOCAL_CALLER } from "../core/call/origin.ts";
import type { Env } from "../settings/env.ts";
import type { JsonObject } from "../util/json.ts";
import { Listeners } from "../util/listeners.ts";

export interface ClientRecord {
  name: string;
  keyEnv: string;
  scope?: string;
  admin?: boolean;
  claims?: JsonObject;
}

interface KeyEntry {
  caller: Caller;
  digest: Buffer;
}

export const digestOf = (key: string): Buffer => hash("sha256", key, "buffer");

/** Authenticates callers by API key. */
export class Keyring {
  /** Whether callers must authenticate. Never reset: removing the last client must not open the service to everyone. */
  required = false;
  readonly changes = new Listeners();
  #entries: KeyEntry[] = [];
  #declared: ClientRecord[] = [];
  #hasUsers = false;
  readonly #issued = new WeakSet<Caller>();

  /** `hasUsers` means that sign-in is on, so some callers need no key. */
  update(clients: ClientRecord[], env: Env, hasUsers: boolean): void {
    const all = env.SKILLS_API_KEY?.trim()
      ? [{ name: "admin", keyEnv: "SKILLS_API_KEY", admin: true }, ...clients]
      : clients;
    this.#declared = clients;
    this.#hasUsers = hasUsers;
    this.required ||= all.length > 0 || hasUsers;
    const entries = all.flatMap((client: ClientRecord) => {
      const key = env[client.keyEnv]?.trim();
      if (!key) return [];
      const entry = { caller: frozenCaller(client), digest: digestOf(key) };
      return this.#entries.find((old) => isDeepStrictEqual(old, entry)) ?? entry;
    });
    // A key that two clients share is ambiguous, so it authenticates neither.
    this.#entries = entries.filter(
      (entry) => !entries.some((other) => other !== entry && other.digest.equals(entry.digest)),
    );
    for (const { caller } of this.#entries) this.#issued.add(caller);
    this.changes.emit();
  }

  /** Compares in constant time. */
  identify(digest: Buffer): Caller | undefined {
    let caller: Caller | undefined;
    for (const entry of this.#entries) if (timingSafeEqual(entry.digest, digest)) caller = entry.caller;
    return caller;
  }

  /** The clients that have a valid key, by name. */
  get clients(): Map<string, Caller> {
    return new Map(this.#entries.map(({ caller }) => [caller.name, caller]));
  }

  /** A client with its current rights and the given claims. */
  withClaims(name: string, claims: Caller["claims"]): Caller | undefined {
    const client = this.clients.get(name);
    const caller = client && frozenCaller({ ...client, claims });
    if (caller) this.#issued.add(caller);
    return caller;
  }

  /** The manifest still has this client, but it has no key of its own. */
  isLockedOut(name: string): boolean {
    return !this.clients.has(name) && this.#declared.some((client) => client.name === name);
  }

  /** Whether a caller authenticated with a key, as opposed to being identified by a host app. */
  isClient(caller: Caller): boolean {
    return this.#issued.has(caller);
  }

  /** Whether nobody else can call over HTTP. */
  readonly isOnlyCaller = (name: string): boolean =>
    this.required
      ? !this.#hasUsers && this.#entries.every(({ caller }) => caller.name === name)
      : name === LOCAL_CALLER.name;

  /** Whether a caller that authenticated earlier still has the same key and rights. */
  isStillAuthorized(caller: Caller): boolean {
    return !this.required || this.#entries.some((entry) => entry.caller === caller);
  }
}
