// A MySQL URL, with the options of MySQL's own client, except that ssl-mode=REQUIRED checks the certificate.

import type { ConnectionOptions } from "mysql2";
import { isObject, parseJson } from "../../util/json.ts";
import { SetupError } from "../../util/setup-error.ts";
import type { TlsMode, TlsSettings } from "./database-url.ts";
import { parseChoice, parseFlag, parseWholeNumber, splitUrl, unknownOption } from "./database-url.ts";

export interface MySqlTarget {
  config: ConnectionOptions;
  tls: TlsSettings;
  maxConnections?: number;
}

/** PostgreSQL's mode names are accepted too, since they are common in MySQL URLs. */
const MODES: Record<string, TlsMode> = {
  disabled: "disable",
  preferred: "prefer",
  required: "verify-full",
  "verify-ca": "verify-ca",
  "verify-identity": "verify-full",
  "no-verify": "no-verify",
  disable: "disable",
  prefer: "prefer",
  require: "verify-full",
  "verify-full": "verify-full",
};

/** Hosting providers use the `ssl` option of Node's driver, which is a boolean or JSON. */
function modeOfSsl(value: string, name: string): TlsMode {
  const settings = parseJson(value);
  if (!isObject(settings)) return parseFlag(name, value) ? "verify-full" : "disable";
  const { rejectUnauthorized, verifyIdentity: _, ...others } = settings;
  if (Object.keys(others).length === 0) return rejectUnauthorized === false ? "no-verify" : "verify-full";
  throw new SetupError(
    'In the URL, "ssl" may hold only rejectUnauthorized. Use ssl-mode, ssl-ca, ssl-cert and ssl-key.',
  );
}

function optionParsers(target: MySqlTarget): Record<string, (value: string, name: string) => unknown> {
  const { config, tls } = target;
  const set = (fields: ConnectionOptions) => Object.assign(config, fields);
  const setTls = (fields: TlsSettings) => Object.assign(tls, fields);
  const setMode = (value: string, name: string) => setTls({ mode: modeOfSsl(value, name) });
  const setSocket = (socketPath: string) => set({ socketPath: socketPath.replace(/^\((.*)\)$/, "$1") });
  const checkCharset = (value: string, name: string) => parseChoice(name, value, { utf8mb4: true, utf8: true });
  const allowKey = (value: string, name: string) => set({ allowPublicKeyRetrieval: parseFlag(name, value) });
  return {
    user: (user) => set({ user }),
    password: (password) => set({ password }),
    socket: setSocket,
    "socket-path": setSocket,
    // Seconds for MySQL's client, and milliseconds for Node's driver.
    "connect-timeout": (value, name) =>
      set({ connectTimeout: parseWholeNumber(name, value, 3_600_000) * (name === "connectTimeout" ? 1 : 1000) }),
    charset: checkCharset,
    "default-character-set": checkCharset,
    compress: (value, name) => set({ compress: parseFlag(name, value) }),
    "ssl-mode": (value, name) => setTls({ mode: parseChoice(name, value.replace("_", "-"), MODES) }),
    "ssl-ca": (ca) => setTls({ ca }),
    "ssl-cert": (cert) => setTls({ cert }),
    "ssl-key": (key) => setTls({ key }),
    "get-server-public-key": allowKey,
    "allow-public-key-retrieval": allowKey,
    "enable-cleartext-plugin": (value, name) => set({ enableCleartextPlugin: parseFlag(name, value) }),
    // These come with the URLs of hosted databases.
    ssl: setMode,
    tls: setMode,
    "use-ssl": setMode,
    sslaccept: (value, name) =>
      setTls({ mode: parseChoice(name, value, { strict: "verify-full", accept_invalid_certs: "no-verify" } as const) }),
    "connection-limit"(value, name) {
      target.maxConnections = parseWholeNumber(name, value, 1000) || undefined;
    },
  };
}

/** Clients write one option as ssl-mode, ssl_mode, sslMode and sslmode. */
const normalizeName = (name: string) => name.toLowerCase().replace(/[-_]/g, "");

/** Throws a `SetupError` for a URL that is not wholly understood. */
export function readMySqlUrl(url: string): MySqlTarget {
  const { options, ...config } = splitUrl(url);
  const target: MySqlTarget = { config, tls: {} };
  const parsers = optionParsers(target);
  const names = Object.keys(parsers);
  for (const [name, value] of options) {
    const known = names.find((each) => normalizeName(each) === normalizeName(name));
    if (!known) throw unknownOption(name, names);
    parsers[known]?.(value, name);
  }
  return target;
}
