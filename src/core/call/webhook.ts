export type WebhookEvent = "job.waiting" | "job.ended";

export interface WebhookRecord {
  url: string;
  secretEnv: string;
  events?: WebhookEvent[];
}
