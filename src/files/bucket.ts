import { createReadStream } from "node:fs";
import { PassThrough, type Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { AwsV4Signer } from "aws4fetch";
import { DispatchError } from "../core/call/errors.ts";
import { Lifetime } from "../core/call/lifetime.ts";
import type { HttpResponse, Network, StreamedBody } from "../net/network.ts";
import { NetworkError } from "../net/network-error.ts";
import type { Bucket } from "../settings/files-url.ts";
import { damagedBytes, type Storage } from "./storage.ts";

const IDLE_MS = 30_000;
const MAX_ERROR_BYTES = 64 * 1024;
const MAX_TRIES = 3;
const BACKOFF_MS = 200;

const failure = (what: string) =>
  new DispatchError("STORE_UNAVAILABLE", `The bucket for files ${what}.`, { retryAfterSeconds: 5 });

const errorCodeOf = ({ bytes }: HttpResponse) => /<Code>(\w{1,60})</.exec(bytes.toString())?.[1];

function refusal(reply: HttpResponse): DispatchError {
  const code = errorCodeOf(reply);
  const remedy = reply.status < 500 ? ". Check SKILLS_FILES_URL and its keys" : "";
  return failure(`answered HTTP ${reply.status}${code ? ` (${code})` : ""}${remedy}`);
}

/** Files in an S3-compatible bucket. Each is put by one request, so a failure leaves no parts there. */
export class BucketStorage implements Storage {
  constructor(
    private readonly bucket: Bucket,
    private readonly network: Network,
  ) {}

  async put(id: string, path: string, length: number, signal?: AbortSignal): Promise<void> {
    const reply = await this.#send("PUT", id, { length, open: () => createReadStream(path) }, signal);
    if (reply.status !== 200) throw refusal(reply);
  }

  async read(id: string, signal?: AbortSignal): Promise<Readable> {
    const reply = await this.#send("GET", id, undefined, signal);
    const { stream } = reply;
    if (!stream) throw errorCodeOf(reply) === "NoSuchKey" ? damagedBytes() : refusal(reply);
    const bytes = new PassThrough().once("close", () => stream.destroy());
    stream.once("error", (error: NetworkError) => bytes.destroy(failure(`gave no whole file (${error.code})`)));
    return stream.pipe(bytes.on("error", () => {}));
  }

  pathOf(): undefined {
    return undefined;
  }

  async remove(id: string): Promise<void> {
    const reply = await this.#send("DELETE", id);
    const isAbsent = reply.status === 404 && errorCodeOf(reply) !== "NoSuchBucket";
    if (reply.status >= 300 && !isAbsent) throw refusal(reply);
  }

  /** Each of these requests is safe to repeat. */
  async #send(method: string, id: string, body?: StreamedBody, signal?: AbortSignal): Promise<HttpResponse> {
    const { url: base, region, keys } = this.bucket;
    const lifetime = new Lifetime(signal);
    lifetime.followCaller();
    const isStreamed = ({ status }: { status: number }) => method === "GET" && status === 200;
    try {
      for (let tries = 1; ; tries++) {
        const { url, headers } = await new AwsV4Signer({
          method,
          url: base + id,
          service: "s3",
          region,
          ...keys(),
        }).sign();
        const request = { method, url, headers: Object.fromEntries(headers), body, idleMs: IDLE_MS };
        const outcome = await this.network.send(request, MAX_ERROR_BYTES, lifetime, isStreamed).catch((error) => {
          if (error instanceof NetworkError) return error;
          throw error;
        });
        const isLast = tries === MAX_TRIES;
        if (!(outcome instanceof NetworkError)) {
          if (outcome.status < 500 || isLast) return outcome;
        } else if (isLast || outcome.code.includes("TIMEOUT")) throw failure(`cannot be reached (${outcome.code})`);
        await sleep(BACKOFF_MS * tries);
      }
    } finally {
      lifetime.end();
    }
  }
}
