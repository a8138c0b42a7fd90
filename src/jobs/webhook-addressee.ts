// A webhook has no name, so one whose URL was corrected has to be told from one that was removed.

import type { WebhookRecord } from "../core/webhook.ts";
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

/** The key of the webhook that has taken the place of one that is gone, if one has. */
export function successorOf(key: string, then: Addressee | undefined, now: Addressee): string | undefined {
  if (!then) return now.webhooks.length === 1 ? now.webhooks[0]?.key : undefined;
  if (then.manifest !== now.manifest) return undefined;
  const onlyIn = (one: Addressee, other: Addressee) =>
    one.webhooks.filter((each) => !other.webhooks.some((kept) => kept.key === each.key));
  const [gone, added] = [onlyIn(then, now), onlyIn(now, then)];
  const index = gone.findIndex((each) => each.key === key);
  const withItsSecret = added.filter(({ secretEnv }) => secretEnv === gone[index]?.secretEnv);
  if (withItsSecret.length === 1) return withItsSecret[0]?.key;
  return gone.length === added.length ? added[index]?.key : undefined;
}
