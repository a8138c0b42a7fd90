import { DispatchError, type ErrorInfo } from "../core/errors.ts";
import type { Job } from "../core/job.ts";
import { readSettings } from "../settings/settings.ts";
import { parseJson } from "../util/json.ts";
import { SetupError } from "../util/setup-error.ts";
import { clip } from "../util/text.ts";
import { type Output, say } from "./output.ts";
import type { CommonOptions } from "./session.ts";

interface RemoteOptions extends CommonOptions {
  url?: string;
}

/** Asks a running service, with the key in SKILLS_API_KEY. */
async function ask<Body>(method: string, path: string, options: RemoteOptions): Promise<Body> {
  const { env, port } = readSettings(options);
  const url = (options.url ?? `http://127.0.0.1:${port}`).replace(/\/$/, "");
  const headers = env.SKILLS_API_KEY ? { authorization: `Bearer ${env.SKILLS_API_KEY}` } : undefined;
  const text = await fetch(url + path, { method, headers, signal: AbortSignal.timeout(30_000) }).then(
    (response) => response.text(),
    () => "",
  );
  const body = parseJson(text) as (Body & { error?: ErrorInfo }) | undefined;
  if (!body) throw new SetupError(`No service answers at ${url}. Start it, or pass --url.`);
  if (body.error?.code === "UNAUTHORIZED") throw new SetupError(`${url} needs a valid key. Put it in SKILLS_API_KEY.`);
  if (body.error) throw DispatchError.from(body.error);
  return body;
}

const line = ({ id, state, skill, caller, args }: Job, room: number) =>
  `${id}  ${state}  ${skill}  ${caller}  ${clip(JSON.stringify(args), room)}`;

export async function listJobs(out: Output, options: RemoteOptions & { state?: string }): Promise<number> {
  const body = await ask<{ jobs: Job[] }>(
    "GET",
    `/jobs${options.state ? `?state=${encodeURIComponent(options.state)}` : ""}`,
    options,
  );
  if (options.json) out.json(body, true);
  // Whoever approves must see all of what will run.
  else for (const job of body.jobs) out.line(line(job, job.state === "awaiting_approval" ? Infinity : 100));
  if (body.jobs.length === 0) say("No jobs.");
  return 0;
}

export async function decide(out: Output, action: string, id: string, options: RemoteOptions): Promise<number> {
  const body = await ask<{ job: Job }>("POST", `/jobs/${encodeURIComponent(id)}/${action}`, options);
  if (options.json) out.json(body, true);
  else out.line(line(body.job, 100));
  return 0;
}
