import type { EventEmitter } from "node:events";
import type { Socket } from "node:net";
import pg from "pg";
import { within } from "../../util/async.ts";
import { SetupError } from "../../util/setup-error.ts";
import type { TlsAttempt } from "./database-url.ts";
import { CONNECT_TIMEOUT_MS, connectWithFallback, tlsAttempts, untrustedCertificate } from "./database-url.ts";
import type { PostgresTarget } from "./postgres-url.ts";

const INVALID_AUTHORIZATION = "28000";
const ignore = () => {};

type Config = pg.ClientConfig & { requiresBinding?: boolean };

/** Members of pg's client that its type declarations leave out. */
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
    if (needsPrimary && (await this.#queryValue("show transaction_read_only")) === "on")
      throw new Error("It takes no writes, which the URL's target_session_attrs asks for");
  }

  backendPid(): Promise<unknown> {
    return this.#queryValue("select pg_backend_pid()");
  }

  /** A pooler reports a made-up process id at start-up, which differs from the backend's. */
  async isBehindPooler(): Promise<boolean> {
    return (await this.backendPid()) !== (this as unknown as Internals).processID;
  }

  /** pg's connection timeout ends at authentication, and a server may stop responding after that. */
  async #queryValue(text: string): Promise<unknown> {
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

/** A pg_hba rule may apply only to connections with TLS, or only to those without. */
const isTlsError = ({ code, message }: NodeJS.ErrnoException) =>
  /does not support SSL/.test(message) ||
  (code === INVALID_AUTHORIZATION && message.includes("pg_hba")) ||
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
  return connectWithFallback(isSocket ? [undefined] : tlsAttempts(target.tls), attempt, isTlsError);
}
