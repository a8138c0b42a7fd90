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

interface Holder {
  caller: Caller;
  digest: Buffer;
}

export const digestOf = (key: string): Buffer => hash("sha256", key, "buffer");

/** Who may call, by key. */
export class Keyring {
  /** Once true it stays so: removing the last client must shut the door, not open it to all. */
  required = false;
  readonly changes = new Listeners();
  #holders: Holder[] = [];
  #declared: ClientRecord[] = [];
  #hasUsers = false;
  readonly #issued = new WeakSet<Caller>();

  /** With `hasUsers`, there are callers who need no key of their own. */
  update(clients: ClientRecord[], env: Env, hasUsers: boolean): void {
    const all = env.SKILLS_API_KEY?.trim()
      ? [{ name: "admin", keyEnv: "SKILLS_API_KEY", admin: true }, ...clients]
      : clients;
    this.#declared = clients;
    this.#hasUsers = hasUsers;
    this.required ||= all.length > 0 || hasUsers;
    const holders = all.flatMap((client: ClientRecord) => {
      const key = env[client.keyEnv]?.trim();
      if (!key) return [];
      const holder = { caller: frozenCaller(client), digest: digestOf(key) };
      return this.#holders.find((old) => isDeepStrictEqual(old, holder)) ?? holder;
    });
    // A key that two clients share could be either, so it is neither.
    this.#holders = holders.filter(
      (holder) => !holders.some((other) => other !== holder && other.digest.equals(holder.digest)),
    );
    for (const { caller } of this.#holders) this.#issued.add(caller);
    this.changes.emit();
  }

  /** Takes as long for a near miss as for any other key. */
  identify(digest: Buffer): Caller | undefined {
    let caller: Caller | undefined;
    for (const holder of this.#holders) if (timingSafeEqual(holder.digest, digest)) caller = holder.caller;
    return caller;
  }

  /** By name, the clients that can get in. */
  get clients(): Map<string, Caller> {
    return new Map(this.#holders.map(({ caller }) => [caller.name, caller]));
  }

  /** A client as it is today, but for its claims. */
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

  /** Whether a caller came by a key, and not from a program that names its own callers. */
  isClient(caller: Caller): boolean {
    return this.#issued.has(caller);
  }

  /** Whether nobody else can call over HTTP. */
  readonly isOnlyCaller = (name: string): boolean =>
    this.required
      ? !this.#hasUsers && this.#holders.every(({ caller }) => caller.name === name)
      : name === LOCAL_CALLER.name;

  /** Whether a caller that was let in earlier still has the same key and rights. */
  stillAdmits(caller: Caller): boolean {
    return !this.required || this.#holders.some((holder) => holder.caller === caller);
  }
}
