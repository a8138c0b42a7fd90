import type { Caller } from "../core/origin.ts";
import { frozenCaller, LOCAL_CALLER } from "../core/origin.ts";
import type { Service } from "../service.ts";
import type { JsonObject } from "../util/json.ts";
import { isObject, parseJson } from "../util/json.ts";
import { UsageError } from "./output.ts";

export interface CallerOptions {
  caller?: string;
  claims?: string;
}

function parseClaims(text: string): JsonObject {
  const claims = parseJson(text);
  if (isObject(claims)) return claims;
  throw new UsageError(`--claims is not a JSON object. Write it as in '{"org":"acme"}'.`);
}

/** Whom a command runs as, for trying a policy: a client of the manifest, a user as `auth` judges them, or just a name. */
export async function chosenCaller({ catalog, signIn }: Service, options: CallerOptions): Promise<Caller> {
  const claims = options.claims === undefined ? undefined : parseClaims(options.claims);
  if (options.caller === undefined && !claims) return LOCAL_CALLER;
  const client = catalog.manifest.clients.find(({ name }) => name === options.caller);
  if (client) return frozenCaller({ ...client, claims: claims ?? client.claims });
  const name = options.caller ?? `${claims?.sub ?? "user"}`;
  return signIn.isOn ? signIn.userWith({ ...claims, sub: name }) : frozenCaller({ name, claims });
}
