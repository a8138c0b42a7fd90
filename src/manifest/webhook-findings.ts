import type { WebhookRecord } from "../core/call/webhook.ts";
import type { Finding } from "../schema/finding.ts";
import { errorAt, warningAt } from "../schema/finding.ts";
import type { Env } from "../settings/env.ts";
import { envTextErrors, unsetVariables } from "../templates/env-text.ts";

export const webhookErrors = (webhooks: WebhookRecord[]): Finding[] =>
  webhooks.flatMap(({ url }, index) => {
    const pointer = `/webhooks/${index}/url`;
    if (!/^(https?:\/\/|\{\{)/.test(url)) return errorAt(pointer, "This is not a URL. Start it with https://.");
    if (webhooks.findIndex((other) => other.url === url) < index)
      return errorAt(pointer, "Another webhook has this URL. Join the two.");
    return envTextErrors(url, pointer);
  });

export const webhookWarnings = (webhooks: WebhookRecord[], env: Env): Finding[] =>
  webhooks.flatMap(({ url, secretEnv }, index) => [
    ...unsetVariables(url, `/webhooks/${index}/url`, env, "nothing is sent"),
    ...(env[secretEnv]
      ? []
      : [warningAt(`/webhooks/${index}/secretEnv`, "This variable is not set, so nothing is sent. Set it.")]),
  ]);
