import { DispatchError } from "../core/call/errors.ts";
import type { Caller } from "../core/call/origin.ts";
import { frozenCaller, LOCAL_CALLER } from "../core/call/origin.ts";
import { isTriggerName } from "../core/registry/trigger.ts";
import type { Settings } from "../settings/settings.ts";
import type { Awaitable } from "../util/async.ts";
import type { JsonObject } from "../util/json.ts";
import type { Keyring } from "./keyring.ts";
import { digestOf } from "./keyring.ts";
import type { SignIn } from "./sign-in.ts";
import { tokenRefusal } from "./token-refusal.ts";

/** The credentials of an HTTP request. */
export interface Credentials {
  authorization?: string;
  /** It came from this machine. */
  isLocal: boolean;
}

interface Parts {
  keyring: Keyring;
  signIn: SignIn;
  settings: Settings;
  catalog: { manifest: { scopes: Map<string, unknown> } };
}

/** A caller as identified by the host app's `authenticate`. */
export interface HostCaller {
  name: string;
  admin?: boolean;
  /** One of the manifest's scopes. */
  scope?: string;
  claims?: object;
}

export type Authenticate = () => Awaitable<HostCaller | undefined | null>;

const JWT = /^[\w-]+\.[\w-]+\.[\w-]*$/;

function unknownCaller({ signIn }: Parts, bearer: string | undefined): DispatchError {
  const what = signIn.isOn ? "token or key" : "key";
  const fault = bearer ? `The ${what} is not valid` : `A ${what} is needed`;
  return new DispatchError("UNAUTHORIZED", `${fault}. Send "Authorization: Bearer <${what}>".`);
}

function bearerOf(parts: Parts, { authorization = "" }: Credentials): Awaitable<Caller> {
  const { keyring, signIn } = parts;
  const bearer = /^bearer /i.test(authorization) ? authorization.slice("bearer ".length).trimStart() : undefined;
  if (!bearer) throw unknownCaller(parts, bearer);
  const digest = digestOf(bearer);
  const known = keyring.identify(digest) ?? signIn.cachedUser(digest.toString("latin1"));
  if (known) return known;
  if (!signIn.isOn) throw unknownCaller(parts, bearer);
  if (!JWT.test(bearer)) throw tokenRefusal({ reason: "not_jwt" });
  return signIn.identify(bearer, digest.toString("latin1"));
}

function anonymous({ settings }: Parts, { isLocal }: Credentials): Caller {
  if (isLocal || settings.allowAnonymous) return LOCAL_CALLER;
  throw new DispatchError(
    "FORBIDDEN",
    "With no key set, only this machine may call. Set SKILLS_API_KEY on the service.",
  );
}

function fromHost({ keyring, catalog }: Parts, { name, admin, scope, claims }: HostCaller): Caller {
  if (typeof name !== "string" || !/^[^\0]+$/.test(name)) throw new TypeError('authenticate() must give a "name".');
  if (scope && !catalog.manifest.scopes.has(scope))
    throw new TypeError(`authenticate() gave the scope "${scope}", which the manifest lacks.`);
  // Jobs and threads are owned by name.
  const isReserved = ["admin", LOCAL_CALLER.name].includes(name) || isTriggerName(name);
  if (isReserved || keyring.clients.has(name) || keyring.isLockedOut(name))
    throw new DispatchError("FORBIDDEN", `The name "${name}" belongs to another caller of this service.`);
  return frozenCaller({ name, admin: admin === true, scope: scope ?? undefined, claims: claims as JsonObject });
}

async function identifyWithHost(parts: Parts, credentials: Credentials, authenticate: Authenticate): Promise<Caller> {
  const named = await authenticate();
  if (named) return fromHost(parts, named);
  if (parts.keyring.required) return bearerOf(parts, credentials);
  throw new DispatchError("UNAUTHORIZED", "Sign in first.");
}

/** The one step that turns a request's credentials into the caller of all the calls that it makes. */
export function identify(parts: Parts, credentials: Credentials, authenticate?: Authenticate): Awaitable<Caller> {
  if (authenticate) return identifyWithHost(parts, credentials, authenticate);
  return parts.keyring.required ? bearerOf(parts, credentials) : anonymous(parts, credentials);
}
