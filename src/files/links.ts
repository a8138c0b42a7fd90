// Links that need no key. Each file has a secret of its own, so a link ends with its file and any replica can check it.

import { createHmac } from "node:crypto";
import type { FileRow } from "../store/tables.ts";
import { isSameSecret } from "../util/text.ts";

export type Purpose = "download" | "upload";
type Signed = Pick<FileRow, "id" | "secret">;

export const LINKS_PATH = "file-links";
const SIGNATURE_LENGTH = 22;

function tokenFor({ secret }: Signed, purpose: Purpose, expiresAt: number): string {
  const signature = createHmac("sha256", secret).update(`${purpose} ${expiresAt}`).digest("base64url");
  return `${expiresAt}.${signature.slice(0, SIGNATURE_LENGTH)}`;
}

/** The query's name is one that logs redact. `base` ends with "/". */
export function linkTo(file: Signed, purpose: Purpose, base: string, seconds: number): string {
  const token = tokenFor(file, purpose, Math.ceil(Date.now() / 1000) + seconds);
  return `${base}${LINKS_PATH}/${file.id}${purpose === "upload" ? "/upload" : ""}?token=${token}`;
}

/** When a token expires, in milliseconds. Undefined if it is not one of ours. */
export function expiryOf(file: Signed, purpose: Purpose, token: string): number | undefined {
  const expiresAt = Number.parseInt(token, 10);
  return isSameSecret(token, tokenFor(file, purpose, expiresAt)) ? expiresAt * 1000 : undefined;
}

/** The id in a download link. */
export const idInLink = (url: string): string | undefined =>
  new RegExp(`/${LINKS_PATH}/(\\w+)\\?token=`).exec(url)?.[1];
