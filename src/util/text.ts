import { hash, timingSafeEqual } from "node:crypto";
import { distance } from "fastest-levenshtein";

const splitsPair = (text: string, index: number) => (text.codePointAt(index - 1) ?? 0) > 0xffff;

/** At most `length` UTF-16 units from the start, never half a character. */
export const head = (text: string, length: number): string =>
  text.slice(0, splitsPair(text, length) ? length - 1 : length);

/** At most `length` UTF-16 units from the end, never half a character. */
export function tail(text: string, length: number): string {
  const start = Math.max(0, text.length - length);
  return text.slice(splitsPair(text, start) ? start + 1 : start);
}

export const clip = (text: string, length: number): string =>
  text.length > length ? `${head(text, length - 1)}…` : text;

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** The candidate that `word` is most likely a typo of, if any is close. */
function nearest(word: string, candidates: Iterable<string>): string | undefined {
  const wanted = head(word, 100).toLowerCase();
  let best: string | undefined;
  let bestDistance = Math.max(2, wanted.length / 2.5) + 0.01;
  for (const candidate of candidates) {
    const lower = candidate.toLowerCase();
    const extendsIt = wanted.length > 3 && lower.startsWith(wanted);
    const apart = Math.min(distance(wanted, lower), extendsIt ? 2 : Infinity);
    if (apart < bestDistance) [best, bestDistance] = [candidate, apart];
  }
  return best;
}

/** ` Did you mean "x"?`, or nothing. */
export function didYouMean(word: string, candidates: Iterable<string>): string {
  const guess = nearest(word, candidates);
  return guess === undefined ? "" : ` Did you mean "${guess}"?`;
}

/** As in "a, b, c and 7 more". */
export const firstFew = (names: string[], count = 3): string =>
  names.slice(0, count).join(", ") + (names.length > count ? ` and ${names.length - count} more` : "");

const utf8 = new TextDecoder("utf-8", { fatal: true });

/** Drops a byte-order mark, and throws on bytes that are not UTF-8. */
export const decodeUtf8 = (bytes: Uint8Array): string => utf8.decode(bytes);

/** Anything can be thrown, even an object whose getters throw. */
export function messageOf(thrown: unknown): string {
  try {
    if (typeof thrown !== "object" || thrown === null) return String(thrown);
    const { message } = thrown as { message?: unknown };
    return typeof message === "string" ? message : JSON.stringify(thrown);
  } catch {
    return "a value that cannot be shown";
  }
}

/** A failure to connect to any of a host's addresses has only a code. */
export const causeOf = (error: unknown): string => messageOf(error) || `${Object(error).code}`;

export function stackOf(thrown: unknown): string {
  try {
    const { stack } = thrown as { stack?: unknown };
    return typeof stack === "string" ? stack : messageOf(thrown);
  } catch {
    return messageOf(thrown);
  }
}

export const digest = (text: string): string => hash("sha256", text, "base64url");

/** Compares in constant time. */
export function isSameSecret(sent: string, expected: string): boolean {
  const [a, b] = [Buffer.from(sent), Buffer.from(expected)];
  return a.length === b.length && timingSafeEqual(a, b);
}

export const isBase64 = (text: string): boolean => text.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(text);

/** `name`, or `name_2` and so on if that is taken, within `length`. */
export function uniqueName(name: string, taken: Set<string>, length = 64): string {
  let unique = name.slice(0, length);
  for (let count = 2; taken.has(unique); count++) unique = `${name.slice(0, length - `_${count}`.length)}_${count}`;
  taken.add(unique);
  return unique;
}

/** A tool name that every model accepts. If letters are lost, a hash of the original keeps the name unique. */
export function legalName(name: string, length = 64, { forceHash = false } = {}): string {
  const plain = name.replace(/[^\w-]+/g, "_");
  if (!forceHash && plain.length <= length && /^[ -~]+$/.test(name)) return plain;
  const suffix = hash("sha256", name).slice(0, 6);
  return `${plain.slice(0, length - suffix.length - 1).replace(/_+$/, "") || "x"}_${suffix}`;
}
