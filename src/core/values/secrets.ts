import { isObject, type Json } from "../../util/json.ts";
import { clip } from "../../util/text.ts";

export const REDACTED = "[redacted]";

/** A shorter secret, such as the password "postgres", is also an ordinary word that a result may rightly hold. */
const MIN_LENGTH_IN_RESULTS = 16;
const MIN_LENGTH = 4;
const MAX_MESSAGE_LENGTH = 4000;
const SERVER_PATH =
  /(?<![\w.:/-])(?:file:\/\/)?(?:\/(?:home|Users|root|usr|var|tmp|opt|etc|srv|app|mnt|private)|[A-Z]:(?=\\))(?:[\\/][^\s'"`\\/:]+)*[\\/]([^\s'"`\\/:]+)/g;

/** The password of a URL, wherever the URL came from. What comes before the password is captured. */
const IN_URLS =
  /([?&](?:password|passwd|pwd|(?:client_)?secret|(?:access_)?token|api_?key)=)[^&#\s'"`]+|(:\/\/[^/:@\s]*:)[^/@\s]+(?=@)/gi;

export function replaceAll(text: string, secrets: Iterable<string>): string {
  let result = text;
  for (const secret of secrets) if (result.includes(secret)) result = result.replaceAll(secret, REDACTED);
  return result;
}

/** In place. The length stays, since a binary format may count on it. */
export function blankOut(bytes: Buffer, secrets: string[]): Buffer {
  for (const secret of secrets)
    for (let at = bytes.indexOf(secret); at >= 0; at = bytes.indexOf(secret, at + 1))
      bytes.fill("*", at, at + Buffer.byteLength(secret));
  return bytes;
}

/** JSON writers differ in what they escape: PHP writes "/" as `\/`, and .NET writes "+" as `\u002B`. */
const isEscapable = (secret: string) => /[^\w.~-]/.test(secret);
const JSON_ESCAPE = /\\(?:u00[2-7][\da-fA-F]|[\\/])/g;

/** For a peer's reply, which may be JSON. Its escapes are rewritten only if they hide a secret. */
export function replaceInReply(reply: string, secrets: string[]): string {
  const text = replaceAll(reply, secrets);
  if (!secrets.some(isEscapable)) return text;
  const usual = text.replace(JSON_ESCAPE, (written) => JSON.stringify(JSON.parse(`"${written}"`)).slice(1, -1));
  return secrets.some((secret) => usual.includes(secret)) ? replaceAll(usual, secrets) : text;
}

/** The forms in which a secret may appear in a message: plain, JSON-escaped and URL-encoded. */
export const encodedForms = (secrets: string[]): string[] =>
  [
    ...new Set(
      secrets.flatMap((secret) => [
        secret,
        JSON.stringify(secret).slice(1, -1),
        encodeURIComponent(secret.toWellFormed()),
      ]),
    ),
  ]
    .filter((secret) => secret.length >= MIN_LENGTH)
    .sort((a, b) => b.length - a.length);

/** Every value nested under one of the named keys, as a string. */
export function stringsUnder(value: Json, names: Pick<ReadonlySet<string>, "has">, inside = false): string[] {
  if (typeof value !== "object" || value === null) return inside ? [String(value)] : [];
  return Object.entries(value).flatMap(([key, item]) =>
    stringsUnder(item, names, inside || (isObject(value) && names.has(key))),
  );
}

/** Redacts the service's secrets and folder paths from its output. */
export class Secrets {
  readonly #values = new Set<string>();
  #all: string[] = [];
  #long: string[] = [];

  constructor(readonly folders: string[]) {}

  /** Secrets are never forgotten: a key that was rotated out may still be valid elsewhere. */
  add(values: string[]): void {
    for (const value of values) this.#values.add(value);
    this.#all = encodedForms([...this.#values]);
    this.#long = this.#all.filter((secret) => secret.length >= MIN_LENGTH_IN_RESULTS);
  }

  /** Those that are kept out of a result. */
  get inResults(): readonly string[] {
    return this.#long;
  }

  readonly scrub = (text: string): string => replaceAll(text, this.#all).replace(IN_URLS, `$1$2${REDACTED}`);

  readonly scrubResult = (text: string): string =>
    text.length < MIN_LENGTH_IN_RESULTS ? text : replaceAll(text, this.#long);

  /** For an error message that was not written for callers: also removes stack traces and server paths. */
  scrubThrown(text: string): string {
    let message = clip(this.scrub(text), MAX_MESSAGE_LENGTH).replace(/\n\s+at .*|\nRequire stack:.*/gs, "");
    for (const folder of this.folders) message = message.replaceAll(`file://${folder}`, "").replaceAll(folder, "");
    return message.replace(SERVER_PATH, "…/$1");
  }
}

/** A copy with the values under the named keys replaced, and every other text passed through `scrub`. */
export function redacted(value: Json, names: ReadonlySet<string>, scrub: (text: string) => string): Json {
  if (Array.isArray(value)) return value.map((item) => redacted(item, names, scrub));
  if (!isObject(value)) return typeof value === "string" ? scrub(value) : value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, names.has(key) ? REDACTED : redacted(item, names, scrub)]),
  );
}
