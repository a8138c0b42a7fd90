import { unescape as decode } from "node:querystring";
import { fileURLToPath } from "node:url";
import { SetupError } from "../util/setup-error.ts";
import type { Env } from "./env.ts";

interface BucketKeys {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

export interface Bucket {
  /** An object's address is this, and its name. */
  url: string;
  region: string;
  /** As they are now, since they may be rotated. */
  keys(): BucketKeys;
}

const EXAMPLES = "s3://bucket/prefix, https://KEY:SECRET@host/bucket/prefix or file:///a/shared/folder";
const NO_KEYS =
  "SKILLS_FILES_URL has no keys. Put KEY:SECRET@ before its host, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.";

function keysIn({ username, password }: URL, env: Env): BucketKeys | undefined {
  if (username && password) return { accessKeyId: decode(username), secretAccessKey: decode(password) };
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey, AWS_SESSION_TOKEN } = env;
  if (!accessKeyId || !secretAccessKey || username) return undefined;
  return { accessKeyId, secretAccessKey, sessionToken: AWS_SESSION_TOKEN || undefined };
}

function addressOf({ protocol, host, origin, pathname }: URL, region: string, env: Env): string {
  if (protocol !== "s3:") return origin + pathname;
  const endpoint = env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL;
  const amazon = `https://s3.${region}.amazonaws.com${region.startsWith("cn-") ? ".cn" : ""}`;
  return `${(endpoint || amazon).replace(/\/+$/, "")}/${host}${pathname}`;
}

function bucketAt(url: URL, env: Env) {
  const region = url.searchParams.get("region") || env.AWS_REGION || env.AWS_DEFAULT_REGION || "us-east-1";
  return { url: addressOf(url, region, env).replace(/\/*$/, "/"), region };
}

/** Keys may be rotated. Those that come with a new address must not go to the old, so they wait for the restart. */
function withLiveKeys(url: URL, env: Env): Bucket {
  const setting = env.SKILLS_FILES_URL;
  const bucket = bucketAt(url, env);
  const keysAtStart = keysIn(url, env);
  if (!keysAtStart) throw new SetupError(NO_KEYS);
  let keys = keysAtStart;
  return {
    ...bucket,
    keys() {
      const isSameBucket = env.SKILLS_FILES_URL === setting && bucketAt(url, env).url === bucket.url;
      if (isSameBucket) keys = keysIn(url, env) ?? keys;
      return keys;
    },
  };
}

/** Where files are kept, if not in the data folder. No message repeats the URL, which may hold a secret. */
export function filesLocation(env: Env): { folder: string } | { bucket: Bucket } | undefined {
  const text = env.SKILLS_FILES_URL?.trim();
  if (!text) return undefined;
  const url = URL.parse(text);
  if (url?.protocol === "file:" && !url.host) return { folder: fileURLToPath(url) };
  if (!url || !/^(s3|https?):$/.test(url.protocol) || url.hash || url.pathname.includes("@"))
    throw new SetupError(`SKILLS_FILES_URL cannot be read. Write it as in ${EXAMPLES}, with any "/" in a key as %2F.`);
  if ([...url.searchParams.keys()].some((name) => name !== "region"))
    throw new SetupError('SKILLS_FILES_URL takes no option but "region". Remove the others.');
  return { bucket: withLiveKeys(url, env) };
}
