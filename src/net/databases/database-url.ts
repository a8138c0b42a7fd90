// What the URLs of database servers have in common. No message quotes a part that may belong to a password.

import { readFileSync } from "node:fs";
import type { ConnectionOptions } from "node:tls";
import { SetupError } from "../../util/setup-error.ts";
import { didYouMean } from "../../util/text.ts";

export const CONNECT_TIMEOUT_MS = 5000;

const URL_PARTS = /^\w+:\/\/(?:([^:/?]*)(?::([^/?]*))?@)?([^/?]*)(?:\/([^?]*))?(?:\?(.*))?$/s;
const ADDRESS = /^(?:\[([^\]]+)\]|([^:]*))(?::(\d*))?$/;

export interface DatabaseUrl {
  user?: string;
  password?: string;
  host?: string;
  port?: number;
  database?: string;
  options: [name: string, value: string][];
}

const notEncoded = () =>
  new SetupError(
    'The URL has a bare "%", "#", "/" or "?", most likely in its password. Encode them as %25, %23, %2F and %3F.',
  );

function decoded(text: string | undefined): string | undefined {
  try {
    return text ? decodeURIComponent(text) : undefined;
  } catch {
    throw notEncoded();
  }
}

/** Does not use `URL`, which requires a host and would treat a "#" in a password as the start of a fragment. */
export function splitUrl(url: string): DatabaseUrl {
  const parts = URL_PARTS.exec(url.trim());
  if (!parts) throw new SetupError("The URL lacks its two slashes. Write it as scheme://user:password@host/database.");
  const [, user, password, address = "", database, query = ""] = parts;
  if (address.includes(",")) throw new SetupError("The URL names several hosts. Name one.");
  const [isAddress, ipv6, name, port] = ADDRESS.exec(address) ?? [];
  const options = query.split("&").flatMap((option) => (option ? [option.split(/=(.*)/s)] : []));
  const hasStrayAt = [database, ...options.map(([key]) => key)].some((part) => part?.includes("@"));
  if (isAddress === undefined || hasStrayAt || url.includes("#")) throw notEncoded();
  return {
    user: decoded(user),
    password: decoded(password),
    host: ipv6 ?? decoded(name),
    port: port ? parseWholeNumber("The port", port, 65_535) : undefined,
    database: decoded(database),
    options: options.map(([key, value]) => [decoded(key) ?? "", decoded(value) ?? ""]),
  };
}

export function parseWholeNumber(name: string, text: string, max = 2 ** 31 - 1): number {
  if (/^\d+$/.test(text) && Number(text) <= max) return Number(text);
  throw new SetupError(`${name} in the URL is not a whole number up to ${max}. Correct it.`);
}

export function parseChoice<Value>(name: string, text: string, choices: Record<string, Value>): Value {
  const key = text.toLowerCase();
  if (Object.hasOwn(choices, key)) return choices[key] as Value;
  throw new SetupError(`${name} in the URL has a value that is not supported. Use ${Object.keys(choices).join(", ")}.`);
}

export const parseFlag = (name: string, text: string): boolean =>
  parseChoice(name, text || "true", { true: true, false: false, 1: true, 0: false });

export const unknownOption = (name: string, known: string[]): SetupError =>
  new SetupError(`The URL's option "${name}" is not supported.${didYouMean(name, known) || " Remove it."}`);

export type TlsMode = "disable" | "allow" | "prefer" | "no-verify" | "verify-ca" | "verify-full";

/** `ca`, `cert` and `key` are file paths. */
export interface TlsSettings {
  mode?: TlsMode;
  ca?: string;
  cert?: string;
  key?: string;
  passphrase?: string;
}

/** Undefined means no TLS. */
export type TlsAttempt = (ConnectionOptions & { checksName: boolean }) | undefined;

function readPem(path: string | undefined): string | undefined {
  try {
    return path && readFileSync(path, "utf8");
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new SetupError(`A certificate or key that the URL names cannot be read (${code}). Correct its path.`);
  }
}

/** The ways to connect, in the order in which they are tried. */
export function tlsAttempts({ ca, cert, key, passphrase, ...settings }: TlsSettings): TlsAttempt[] {
  const { mode = ca || cert ? "verify-full" : "prefer" } = settings;
  if (mode === "disable") return [undefined];
  const secure = {
    ca: readPem(ca),
    cert: readPem(cert),
    key: readPem(key),
    passphrase,
    rejectUnauthorized: mode === "verify-ca" || mode === "verify-full",
    // Anyone can get a certificate from a public CA, so without a private CA the host name must be checked too.
    checksName: mode === "verify-full" || (mode === "verify-ca" && !ca),
  };
  return { allow: [undefined, secure], prefer: [secure, undefined] }[mode as string] ?? [secure];
}

/** Tries the first attempt, and falls back to the second only after a TLS error. */
export async function connectWithFallback<Connection>(
  attempts: TlsAttempt[],
  connect: (tls: TlsAttempt) => Promise<Connection>,
  isTlsError: (error: NodeJS.ErrnoException) => boolean,
): Promise<Connection> {
  try {
    return await connect(attempts[0]);
  } catch (error) {
    if (attempts.length === 1 || !isTlsError(error as Error)) throw error;
    return connect(attempts[1]);
  }
}

export const untrustedCertificate = (
  cause: string,
  caOption: string,
  modeOption: string,
  required: string,
): SetupError =>
  new SetupError(
    `The database's certificate is not trusted (${cause}). Unlike in its own client, ${modeOption}=${required} checks the certificate and the host name here. ` +
      `In the URL, add ${caOption}=<file of its authority>, or use ${modeOption}=no-verify to encrypt without checking.`,
  );
