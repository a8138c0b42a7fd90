import { createHmac, hash } from "node:crypto";
import { DispatchError } from "../core/call/errors.ts";
import type { TriggerRecord } from "../core/registry/trigger.ts";
import { webhookKey, webhookSignature } from "../net/webhook-signature.ts";
import type { Env } from "../settings/env.ts";
import { isSameSecret } from "../util/text.ts";

const TOLERANCE_SECONDS = 300;

type Webhook = NonNullable<TriggerRecord["webhook"]>;

/** A request to a webhook. The names of its headers are in lower case. */
export interface Delivery {
  headers: Record<string, string>;
  bytes: Buffer;
}

const refusal = (message: string) => new DispatchError("UNAUTHORIZED", message);

/** The same where the secret is not set, which a stranger is not told. */
const mismatch = () => refusal("The signature does not match. Check that both sides have the same secret.");

/** Undefined for one that is unset or empty, with which anyone could sign. */
export function secretOf({ secretEnv }: Webhook, env: Env): string | undefined {
  const secret = env[secretEnv]?.trim();
  return secret && webhookKey(secret).length > 0 ? secret : undefined;
}

function verifyStandard({ headers, bytes }: Delivery, secret: string | undefined): string {
  const { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": signatures } = headers;
  if (!id || !timestamp || !signatures)
    throw refusal("The request is not signed. Send webhook-id, webhook-timestamp and webhook-signature.");
  if (!/^\d+$/.test(timestamp) || Math.abs(Date.now() / 1000 - Number(timestamp)) > TOLERANCE_SECONDS)
    throw refusal(`The webhook-timestamp is not within ${TOLERANCE_SECONDS} seconds of now. Sign the request again.`);
  const expected = secret && webhookSignature(secret, id, timestamp, bytes);
  // A sender that is changing its secret signs with both.
  if (expected && signatures.split(" ").some((sent) => isSameSecret(sent, expected))) return id;
  throw mismatch();
}

function verifyHex({ headers, bytes }: Delivery, secret: string | undefined, header: string): string {
  const sent = headers[header]?.toLowerCase().replace(/^sha256=/, "");
  if (!sent) throw refusal(`The request is not signed. Send the body's HMAC-SHA256, in hex, as ${header}.`);
  if (secret && isSameSecret(sent, createHmac("sha256", secret).update(bytes).digest("hex")))
    return hash("sha256", bytes);
  throw mismatch();
}

/** Throws unless the delivery is signed. Gives an id that the signature covers, so that a replay has the same one. */
export function verify(webhook: Webhook, delivery: Delivery, env: Env): string {
  const secret = secretOf(webhook, env);
  return webhook.header ? verifyHex(delivery, secret, webhook.header.toLowerCase()) : verifyStandard(delivery, secret);
}

/** The headers that templates may read. A credential among the others would be stored with the job. */
export function readableHeaders({ header }: Webhook, { headers }: Delivery): Record<string, string> {
  const hidden = ["authorization", "proxy-authorization", "cookie", "webhook-signature", header?.toLowerCase()];
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !hidden.includes(name)));
}
