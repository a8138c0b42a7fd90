// A webhook has no name, so one whose URL was corrected has to be told from one that was removed.

import type { WebhookRecord } from "../core/call/webhook.ts";
import { digest } from "../util/text.ts";

export const keyOf = ({ url }: WebhookRecord): string => digest(url);

/** The webhooks that a manifest had when a message was stored. */
export interface Addressee {
  manifest: string;
  webhooks: { key: string; secretEnv: string }[];
}

export const addresseeOf = (manifest: string, records: WebhookRecord[]): Addressee => ({
  manifest,
  webhooks: records.map((record) => ({ key: keyOf(record), secretEnv: record.secretEnv })),
});

/** The key of the webhook that has taken the place of one that is gone: a new one with its secret, in the same order. */
export function successorOf(key: string, then: Addressee, now: Addressee): string | undefined {
  if (then.manifest !== now.manifest) return undefined;
  const secret = then.webhooks.find((each) => each.key === key)?.secretEnv;
  const onlyIn = (one: Addressee, other: Addressee) =>
    one.webhooks.filter((each) => each.secretEnv === secret && !other.webhooks.some((kept) => kept.key === each.key));
  const [gone, added] = [onlyIn(then, now), onlyIn(now, then)];
  return gone.length === added.length ? added[gone.findIndex((each) => each.key === key)]?.key : undefined;
}
