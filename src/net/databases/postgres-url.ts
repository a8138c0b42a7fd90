// A PostgreSQL URL, read as libpq reads it, except that sslmode=require checks the certificate.

import type { ClientConfig } from "pg";
import type { Env } from "../../settings/env.ts";
import { SetupError } from "../../util/setup-error.ts";
import type { TlsMode, TlsSettings } from "./database-url.ts";
import { parseChoice, parseFlag, parseWholeNumber, splitUrl, unknownOption } from "./database-url.ts";

export interface PostgresTarget {
  config: ClientConfig;
  tls: TlsSettings;
  channelBinding: "disable" | "prefer" | "require";
  needsPrimary: boolean;
  maxConnections?: number;
}

const MODES: Record<string, TlsMode> = {
  disable: "disable",
  allow: "allow",
  prefer: "prefer",
  require: "verify-full",
  "verify-ca": "verify-ca",
  "verify-full": "verify-full",
  "no-verify": "no-verify",
};
const SSL = { true: "require", 1: "require", false: "disable", 0: "disable", "no-verify": "no-verify" };

/** Environment variables that supply the options a URL leaves out. */
const VARIABLES = {
  PGHOST: "host",
  PGPORT: "port",
  PGUSER: "user",
  PGPASSWORD: "password",
  PGDATABASE: "dbname",
  PGOPTIONS: "options",
  PGAPPNAME: "application_name",
  PGCONNECT_TIMEOUT: "connect_timeout",
  PGTARGETSESSIONATTRS: "target_session_attrs",
  PGSSLMODE: "sslmode",
  PGSSLROOTCERT: "sslrootcert",
  PGSSLCERT: "sslcert",
  PGSSLKEY: "sslkey",
  PGCHANNELBINDING: "channel_binding",
};

/** An option that has no equivalent in pg is only validated. */
function optionParsers(target: PostgresTarget): Record<string, (value: string, name: string) => unknown> {
  const { config, tls } = target;
  const set = (fields: object) => Object.assign(config, fields);
  const same = (value: string, name: string) => set({ [name]: value });
  const milliseconds = (value: string, name: string) => set({ [name]: parseWholeNumber(name, value) });
  const setTls = (fields: TlsSettings) => Object.assign(tls, fields);
  return {
    host: same,
    user: same,
    password: same,
    port: (value, name) => set({ port: parseWholeNumber(name, value, 65_535) }),
    dbname: (database) => set({ database }),
    application_name: same,
    fallback_application_name: same,
    // Many libraries encode its spaces as "+".
    options: (value) => set({ options: value.replace(/(?<=^|\+)-c\+|\+(?=-[c-])/g, (part) => part.replace("+", " ")) }),
    client_encoding: (value, name) => parseChoice(name, value, { utf8: true, "utf-8": true, auto: true }),
    connect_timeout: (value, name) => set({ connectionTimeoutMillis: 1000 * parseWholeNumber(name, value, 3600) }),
    keepalives: (value, name) => set({ keepAlive: parseFlag(name, value) }),
    keepalives_idle: (value, name) =>
      set({ keepAliveInitialDelayMillis: 1000 * parseWholeNumber(name, value, 86_400) }),
    statement_timeout: milliseconds,
    lock_timeout: milliseconds,
    idle_in_transaction_session_timeout: milliseconds,
    target_session_attrs(value, name) {
      target.needsPrimary = parseChoice(name, value, { any: false, "read-write": true, primary: true });
    },
    ssl: (value, name) => setTls({ mode: MODES[parseChoice(name, value, SSL)] }),
    sslmode: (value, name) => setTls({ mode: parseChoice(name, value, MODES) }),
    sslrootcert: (ca) => setTls(ca === "system" ? { mode: tls.mode ?? "verify-full" } : { ca }),
    sslcert: (cert) => setTls({ cert }),
    sslkey: (key) => setTls({ key }),
    sslpassword: (passphrase) => setTls({ passphrase }),
    sslnegotiation(value, name) {
      if (!parseChoice(name, value, { postgres: false, direct: true })) return;
      same("direct", name);
      setTls({ mode: tls.mode ?? "verify-full" });
    },
    channel_binding(value, name) {
      target.channelBinding = parseChoice(name, value, {
        disable: "disable",
        prefer: "prefer",
        require: "require",
      } as const);
    },
    gssencmode: (value, name) => parseChoice(name, value, { disable: true, prefer: true }),
    // These come with the URLs of hosted databases. A pooler is noticed with or without the first two.
    pgbouncer: (value, name) => parseFlag(name, value),
    supa: () => {},
    connection_limit(value, name) {
      target.maxConnections = parseWholeNumber(name, value, 1000) || undefined;
    },
    schema(value) {
      if (value !== "public")
        throw new SetupError('"schema" is no option of PostgreSQL. In the URL, write options=-csearch_path%3D<name>.');
    },
  };
}

/** Throws a `SetupError` for a URL that is not wholly understood. */
export function readPostgresUrl(url: string, env: Env): PostgresTarget {
  const { options, database: dbname, ...address } = splitUrl(url);
  const fromEnv = Object.entries(VARIABLES).map(([variable, name]) => [name, env[variable] || undefined]);
  const given = [...fromEnv, ...Object.entries({ ...address, dbname }), ...options];
  const settings = new Map(given.flatMap(([name, value]) => (value === undefined ? [] : [[`${name}`, `${value}`]])));
  const target: PostgresTarget = { config: {}, tls: {}, channelBinding: "prefer", needsPrimary: false };
  const parsers = optionParsers(target);
  for (const [name, value] of settings) {
    if (!Object.hasOwn(parsers, name)) throw unknownOption(name, Object.keys(parsers));
    parsers[name]?.(value, name);
  }
  if (settings.get("sslrootcert") === "system" && target.tls.mode !== "verify-full")
    throw new SetupError("With sslrootcert=system, this sslmode would check nothing. Use sslmode=verify-full.");
  return target;
}
