import { connect, isIP } from "node:net";
import mysql from "mysql2";
import type { TlsAttempt } from "./database-url.ts";
import { CONNECT_TIMEOUT_MS, connectWithFallback, tlsAttempts, untrustedCertificate } from "./database-url.ts";
import type { MySqlTarget } from "./mysql-url.ts";

const ignore = () => {};

/** mysql2 does not pass an IP address to TLS, which then verifies against "localhost" unless the socket has `_host`. */
const namedSocket = (host: string, port = 3306) =>
  Object.assign(connect({ host, port, noDelay: true, keepAlive: true }), { _host: host });

function configOf({ config, tls: { mode } }: MySqlTarget, tls: TlsAttempt): mysql.ConnectionOptions {
  const { host = "", port } = config;
  return {
    connectTimeout: CONNECT_TIMEOUT_MS,
    // Where TLS is only preferred, the server's key is as trustworthy as its certificate would have been.
    allowPublicKeyRetrieval: mode !== "disable",
    ...config,
    ...(tls && { ssl: { ...(tls as mysql.SslOptions), verifyIdentity: tls.checksName } }),
    ...(tls?.checksName && isIP(host) && { stream: () => namedSocket(host, port) }),
  };
}

const isTlsError = ({ code }: NodeJS.ErrnoException) => /^HANDSHAKE_(NO_SSL_SUPPORT|SSL_ERROR)$/.test(`${code}`);

export function connectMySql(target: MySqlTarget, more: mysql.ConnectionOptions = {}): Promise<mysql.Connection> {
  const attempt = async (tls: TlsAttempt) => {
    const connection = mysql.createConnection({ ...configOf(target, tls), ...more }).on("error", ignore);
    try {
      await connection.promise().connect();
      return connection;
    } catch (error) {
      connection.destroy();
      const { code, message } = error as NodeJS.ErrnoException;
      if (code !== "HANDSHAKE_SSL_ERROR" || !tls?.rejectUnauthorized || !/certificate/i.test(message)) throw error;
      // The rest of the message has the host's address.
      throw untrustedCertificate(message.replace(/[:;].*/s, ""), "ssl-ca", "ssl-mode", "REQUIRED");
    }
  };
  return connectWithFallback(target.config.socketPath ? [undefined] : tlsAttempts(target.tls), attempt, isTlsError);
}
