// A MySQL URL, with the options of MySQL's own client, except that ssl-mode=REQUIRED checks the certificate.

import type { ConnectionOptions } from "mysql2";
import { isObject, parseJson } from "../../util/json.ts";
import { SetupError } from "../../util/setup-error.ts";
import type { TlsMode, TlsSettings } from "./database-url.ts";
import { choice, flag, splitUrl, unknownOption, wholeNumber } from "./database-url.ts";

export interface MySqlTarget {
  config: ConnectionOptions;
  tls: TlsSettings;
  maxConnections?: number;
}

/** PostgreSQL's words are common here too. */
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

/** Providers give the option of Node's driver: a flag, or JSON. */
function modeOfSsl(value: string, name: string): TlsMode {
  const settings = parseJson(value);
  if (!isObject(settings)) return flag(name, value) ? "verify-full" : "disable";
  const { rejectUnauthorized, verifyIdentity: _, ...others } = settings;
  if (Object.keys(others).length === 0) return rejectUnauthorized === false ? "no-verify" : "verify-full";
  throw new SetupError(
    'In the URL, "ssl" may hold only rejectUnauthorized. Use ssl-mode, ssl-ca, ssl-cert and ssl-key.',
  );
}

function readersFor(target: MySqlTarget): Record<string, (value: string, name: string) => unknown> {
  const { config, tls } = target;
  const set = (fields: ConnectionOptions) => Object.assign(config, fields);
  const setTls = (fields: TlsSettings) => Object.assign(tls, fields);
  const setMode = (value: string, name: string) => setTls({ mode: modeOfSsl(value, name) });
  const setSocket = (socketPath: string) => set({ socketPath: socketPath.replace(/^\((.*)\)$/, "$1") });
  const checkCharset = (value: string, name: string) => choice(name, value, { utf8mb4: true, utf8: true });
  const allowKey = (value: string, name: string) => set({ allowPublicKeyRetrieval: flag(name, value) });
  return {
    user: (user) => set({ user }),
    password: (password) => set({ password }),
    socket: setSocket,
    "socket-path": setSocket,
    // Seconds for MySQL's client, and milliseconds for Node's driver.
    "connect-timeout": (value, name) =>
      set({ connectTimeout: wholeNumber(name, value, 3_600_000) * (name === "connectTimeout" ? 1 : 1000) }),
    charset: checkCharset,
    "default-character-set": checkCharset,
    compress: (value, name) => set({ compress: flag(name, value) }),
    "ssl-mode": (value, name) => setTls({ mode: choice(name, value.replace("_", "-"), MODES) }),
    "ssl-ca": (ca) => setTls({ ca }),
    "ssl-cert": (cert) => setTls({ cert }),
    "ssl-key": (key) => setTls({ key }),
    "get-server-public-key": allowKey,
    "allow-public-key-retrieval": allowKey,
    "enable-cleartext-plugin": (value, name) => set({ enableCleartextPlugin: flag(name, value) }),
    // These come with the URLs of hosted databases.
    ssl: setMode,
    tls: setMode,
    "use-ssl": setMode,
    sslaccept: (value, name) =>
      setTls({ mode: choice(name, value, { strict: "verify-full", accept_invalid_certs: "no-verify" } as const) }),
    "connection-limit"(value, name) {
      target.maxConnections = wholeNumber(name, value, 1000) || undefined;
    },
  };
}

/** Clients write one option as ssl-mode, ssl_mode, sslMode and sslmode. */
const folded = (name: string) => name.toLowerCase().replace(/[-_]/g, "");

/** Throws a `SetupError` for a URL that is not wholly understood. */
export function readMySqlUrl(url: string): MySqlTarget {
  const { options, ...config } = splitUrl(url);
  const target: MySqlTarget = { config, tls: {} };
  const readers = readersFor(target);
  const names = Object.keys(readers);
  for (const [name, value] of options) {
    const known = names.find((each) => folded(each) === folded(name));
    if (!known) throw unknownOption(name, names);
    readers[known]?.(value, name);
  }
  return target;
}
