import type { EventEmitter } from "node:events";
import type { Socket } from "node:net";
import pg from "pg";
import { within } from "../../util/async.ts";
import { SetupError } from "../../util/setup-error.ts";
import type { TlsAttempt } from "./database-url.ts";
import { CONNECT_TIMEOUT_MS, firstConnection, tlsAttempts, untrustedCertificate } from "./database-url.ts";
import type { PostgresTarget } from "./postgres-url.ts";

const NO_RULE_FOR_CLIENT = "28000";
const ignore = () => {};

type Config = pg.ClientConfig & { requiresBinding?: boolean };

/** What pg has and its types leave out. */
interface Internals {
  connection: EventEmitter & { stream: Socket };
  saslSession?: { mechanism: string };
  processID: number;
}

const notBound = () =>
  new SetupError("The URL has channel_binding=require, and the database did not sign us in with channel binding.");

/** pg uses channel binding where it is offered, and cannot insist on it. */
export class PostgresClient extends pg.Client {
  #lacksBinding = false;

  constructor(readonly config: Config = {}) {
    super(config);
    // A lost connection also fails its query, which is where it is handled.
    this.on("error", ignore);
    if (!config.requiresBinding) return;
    const internals = this as unknown as Internals;
    const { connection } = internals;
    const withholdPassword = () => connection.stream.destroy(notBound());
    this.#lacksBinding = true;
    connection.on("authenticationCleartextPassword", withholdPassword);
    connection.on("authenticationMD5Password", withholdPassword);
    connection.on("authenticationSASLFinal", () => {
      this.#lacksBinding = internals.saslSession?.mechanism !== "SCRAM-SHA-256-PLUS";
    });
  }

  /** Throws unless the server is one that the URL allows. */
  async verify({ needsPrimary }: PostgresTarget): Promise<void> {
    if (this.#lacksBinding) throw notBound();
    if (needsPrimary && (await this.#valueOf("show transaction_read_only")) === "on")
      throw new Error("It takes no writes, which the URL's target_session_attrs asks for");
  }

  serverProcess(): Promise<unknown> {
    return this.#valueOf("select pg_backend_pid()");
  }

  /** A pooler greets its clients with a process id of its own making. */
  async isBehindPooler(): Promise<boolean> {
    return (await this.serverProcess()) !== (this as unknown as Internals).processID;
  }

  /** pg's timeout for connecting ends at sign-in, and a server may fall silent after that. */
  async #valueOf(text: string): Promise<unknown> {
    const giveUp = () => {
      (this as unknown as Internals).connection.stream.destroy();
      throw new Error("It does not answer");
    };
    const waitMs = this.config.connectionTimeoutMillis || CONNECT_TIMEOUT_MS;
    return (await within(waitMs, this.query({ text, rowMode: "array" }), giveUp)).rows[0]?.[0];
  }
}

function configOf({ config, channelBinding }: PostgresTarget, tls: TlsAttempt): Config {
  return {
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    keepAlive: true,
    ...config,
    ssl: tls ? { ...tls, ...(!tls.checksName && { checkServerIdentity: () => undefined }) } : false,
    enableChannelBinding: Boolean(tls) && channelBinding !== "disable",
    requiresBinding: channelBinding === "require",
  };
}

/** A rule of the server may be for connections with TLS alone, or without. */
const isAboutTls = ({ code, message }: NodeJS.ErrnoException) =>
  /does not support SSL/.test(message) ||
  (code === NO_RULE_FOR_CLIENT && message.includes("pg_hba")) ||
  /^(ERR_SSL|EPROTO)/.test(`${code}`);

export async function connectPostgres(target: PostgresTarget): Promise<PostgresClient> {
  const attempt = async (tls: TlsAttempt) => {
    const client = new PostgresClient(configOf(target, tls));
    try {
      await client.connect();
      await client.verify(target);
      return client;
    } catch (error) {
      client.end().catch(ignore);
      const { code } = error as NodeJS.ErrnoException;
      throw /CERT|UNABLE_TO_VERIFY/.test(`${code}`)
        ? untrustedCertificate(`${code}`, "sslrootcert", "sslmode", "require")
        : error;
    }
  };
  const isSocket = target.config.host?.startsWith("/");
  return firstConnection(isSocket ? [undefined] : tlsAttempts(target.tls), attempt, isAboutTls);
}
