import { DispatchError } from "../core/errors.ts";
import type { Caller, Origin } from "../core/origin.ts";
import { LOCAL_CALLER } from "../core/origin.ts";
import type { Settings } from "../settings/settings.ts";
import type { Keyring } from "./keyring.ts";

/** What a request over HTTP says of who sent it. */
export interface Credentials {
  authorization?: string;
  routingKey?: string;
  /** It came from this machine. */
  isLocal: boolean;
}

interface Parts {
  keyring: Keyring;
  settings: Settings;
}

function callerOf({ keyring, settings }: Parts, { authorization = "", isLocal }: Credentials): Caller {
  if (!keyring.required) {
    if (isLocal || settings.allowAnonymous) return LOCAL_CALLER;
    throw new DispatchError(
      "FORBIDDEN",
      "With no key set, only this machine may call. Set SKILLS_API_KEY on the service.",
    );
  }
  const key = /^bearer +(\S.*)$/i.exec(authorization)?.[1];
  const caller = key && keyring.identify(key);
  if (caller) return caller;
  const fault = key ? "The key is not valid" : "A key is needed";
  throw new DispatchError("UNAUTHORIZED", `${fault}. Send "Authorization: Bearer <key>".`);
}

/** The one step that turns a request's credentials into the origin of all the calls that it makes. */
export async function identify(parts: Parts, credentials: Credentials): Promise<Origin> {
  return { caller: callerOf(parts, credentials), routingKey: credentials.routingKey };
}
