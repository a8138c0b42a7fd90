import { randomUUID } from "node:crypto";
import type { JobState } from "../core/call/job.ts";
import { awaitsPerson, hasEnded } from "../core/call/job.ts";
import { cancellation, Lifetime } from "../core/call/lifetime.ts";
import type { WebhookEvent, WebhookRecord } from "../core/call/webhook.ts";
import { basicHeader } from "../net/basic-header.ts";
import { webhookSignature } from "../net/webhook-signature.ts";
import type { Database, DeliveryRow } from "../store/tables.ts";
import { fillEnv } from "../templates/env-text.ts";
import { backoffMs } from "../util/async.ts";
import { messageOf } from "../util/text.ts";
import type { JobHead } from "./row.ts";
import { jobOfHead } from "./row.ts";
import type { ServiceParts } from "./service-parts.ts";
import { addresseeOf, keyOf, successorOf } from "./webhook-addressee.ts";

const TIMEOUT_MS = 10_000;
/** A message whose sender has died is sent again after this. */
const CLAIM_MS = 2 * TIMEOUT_MS;
const MAX_REPLY_BYTES = 1024 * 1024;
const AT_ONCE = 8;
const MAX_WAIT_MS = 3_600_000;
/** With the backoff, about a day. */
const MAX_ATTEMPTS = 36;
/** During a deploy, older replicas go on storing messages for the old URL. */
const READDRESS_MS = 60_000;

function eventOf(job: Pick<JobHead, "state">): WebhookEvent | undefined {
  if (hasEnded(job)) return "job.ended";
  return awaitsPerson(job) ? "job.waiting" : undefined;
}

/** No arguments, result or reason: a receiver that may see those reads the job. */
const bodyOf = (type: WebhookEvent, job: JobHead) => {
  const { id, skill, version, caller, state, decision, updatedAt, expiresAt } = jobOfHead(job);
  return JSON.stringify({
    type,
    timestamp: updatedAt,
    data: { id, skill, version, caller, state, decision: decision && { ...decision, reason: undefined }, expiresAt },
  });
};

/** As the Standard Webhooks specification has them, so that its libraries can check them. */
function signedHeaders({ id, body }: DeliveryRow, secret: string): Record<string, string> {
  const timestamp = `${Math.floor(Date.now() / 1000)}`;
  const signature = webhookSignature(secret, id, timestamp, body);
  return { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": signature };
}

/** Tells other systems of jobs. A message is stored with the change that it reports, and any process may send it. */
export class Webhooks {
  records: WebhookRecord[] = [];
  /** For which records, and when, the messages of webhooks that are gone were last looked for. */
  #readdressed?: { records: WebhookRecord[]; at: number };
  /** By webhook, so that one which is down holds up no other. */
  readonly #sending = new Map<string, Promise<void>>();
  readonly #stop = new Lifetime();

  constructor(private readonly parts: ServiceParts) {}

  wants(state: JobState | undefined): boolean {
    return this.records.length > 0 && state !== undefined && eventOf({ state }) !== undefined;
  }

  /** Is called in the transaction that gave the jobs their state. */
  async note(transaction: Database, jobs: JobHead[]): Promise<void> {
    const now = Date.now();
    const addressee = JSON.stringify(addresseeOf(this.parts.settings.manifestName, this.records));
    const rows = jobs.flatMap((job) => {
      const type = eventOf(job);
      if (!type) return [];
      const message = { addressee, body: bodyOf(type, job), attempts: 0, due_at: now, updated_at: now };
      const wanting = this.records.filter(({ events }) => events?.includes(type) ?? true);
      return wanting.map((record) => ({ id: randomUUID(), webhook: keyOf(record), ...message }));
    });
    if (rows.length > 0) await transaction.insertInto("skills_deliveries").values(rows).execute();
  }

  /** Gives the pending messages of a webhook whose URL has changed to the new one, with their tries anew. */
  async readdress(db: Database): Promise<void> {
    const { records } = this;
    const isRecent = this.#readdressed?.records === records && performance.now() - this.#readdressed.at < READDRESS_MS;
    if (records.length === 0 || isRecent) return;
    const now = addresseeOf(this.parts.settings.manifestName, records);
    const strays = db.selectFrom("skills_deliveries").select(["webhook", "addressee"]).distinct();
    for (const { webhook, addressee } of await strays.where("webhook", "not in", records.map(keyOf)).execute()) {
      const successor = addressee && successorOf(webhook, JSON.parse(addressee), now);
      if (!successor) continue;
      const { events = ["%"] } = records.find((record) => keyOf(record) === successor) as WebhookRecord;
      await db
        .updateTable("skills_deliveries")
        .set({ webhook: successor, addressee: JSON.stringify(now), attempts: 0, due_at: Date.now() })
        .where("webhook", "=", webhook)
        .where("addressee", "=", addressee)
        .where((eb) => eb.or(events.map((type) => eb("body", "like", `{"type":"${type}"%`))))
        .execute();
    }
    this.#readdressed = { records, at: performance.now() };
  }

  sendDue(): void {
    for (const record of this.records.filter(({ url }) => !this.#sending.has(url))) {
      const sending = this.#drain(record).catch(() => {});
      this.#sending.set(
        record.url,
        sending.finally(() => this.#sending.delete(record.url)),
      );
    }
  }

  async stop(): Promise<void> {
    this.#stop.abort(cancellation());
    await Promise.all(this.#sending.values());
  }

  async #drain(record: WebhookRecord): Promise<void> {
    const { env } = this.parts.settings;
    const [url, secret] = [fillEnv(record.url, env), env[record.secretEnv]];
    while (url && secret && !this.#stop.abortReason) {
      const rows = await this.#claim(keyOf(record));
      const delivered = await Promise.all(rows.map((row) => this.#deliver(row, url, secret)));
      if (!delivered.includes(true)) return;
    }
  }

  #claim(webhook: string): Promise<DeliveryRow[]> {
    const now = Date.now();
    return this.parts.store.run(async (db) => {
      const waiting = db.selectFrom("skills_deliveries").select("id").where("webhook", "=", webhook);
      const due = await waiting.where("due_at", "<=", now).orderBy("due_at").limit(AT_ONCE).execute();
      if (due.length === 0) return [];
      return db
        .updateTable("skills_deliveries")
        .set((eb) => ({ due_at: now + CLAIM_MS, attempts: eb("attempts", "+", 1) }))
        .where(
          "id",
          "in",
          due.map(({ id }) => id),
        )
        .where("due_at", "<=", now)
        .returningAll()
        .execute();
    });
  }

  async #deliver(row: DeliveryRow, url: string, secret: string): Promise<boolean> {
    const { store, log } = this.parts;
    const failure = await this.#post(row, url, secret);
    const isLast = row.attempts >= MAX_ATTEMPTS;
    // The rest of the URL may be a secret.
    const subject = `The webhook at ${URL.parse(url)?.host ?? "an invalid URL"}`;
    if (failure && isLast) log.error(`${subject} never took this message (${failure}): ${row.body}`);
    else if (failure && row.attempts === 1) log.warn(`${subject} failed (${failure}). It will be tried again.`);
    const due_at = Date.now() + backoffMs(row.attempts - 1, MAX_WAIT_MS);
    await store.run(async (db) => {
      if (failure && !isLast)
        await db.updateTable("skills_deliveries").set({ due_at }).where("id", "=", row.id).execute();
      else await db.deleteFrom("skills_deliveries").where("id", "=", row.id).execute();
    });
    return !failure;
  }

  /** Gives what went wrong, if anything did. */
  async #post(row: DeliveryRow, url: string, secret: string): Promise<string | undefined> {
    const headers = { "content-type": "application/json", ...signedHeaders(row, secret) };
    try {
      const target = new URL(url);
      const [user, password] = [target.username, target.password].map(decodeURIComponent);
      const login = user ? { authorization: basicHeader(user, password) } : undefined;
      const request = { method: "POST", url: target, headers: { ...headers, ...login }, body: row.body };
      const { status } = await this.parts.network.sendWithin(TIMEOUT_MS, request, MAX_REPLY_BYTES, this.#stop);
      return status < 300 ? undefined : `HTTP ${status}`;
    } catch (error) {
      return messageOf(error);
    }
  }
}
