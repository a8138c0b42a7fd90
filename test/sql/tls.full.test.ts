import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { makeCertificate } from "../support/certificate.ts";
import { startMySql } from "../support/mysql.ts";
import { startPostgres } from "../support/postgres.ts";
import { cli, project } from "../support/project.ts";
import { relayTo } from "../support/relay.ts";
import { query } from "./shop.ts";

const folder = mkdtempSync(join(tmpdir(), "skills-tls-"));
const ownFiles = (name) => makeCertificate(mkdtempSync(join(folder, "for-")), name);
const withFiles = ({ certificate, key }) => [`--ssl-cert=${certificate}`, `--ssl-key=${key}`];
const [forName, forAddress] = [ownFiles("DNS:localhost"), ownFiles("IP:127.0.0.1")];
const [secure, plain] = [await startPostgres({ tls: true }), await startPostgres()];
const [mysql, mariadb] = [await startMySql("MySQL", withFiles(forName)), await startMySql("MariaDB")];
afterAll(async () => {
  for (const server of [secure, plain, mysql, mariadb]) await server.remove();
  rmSync(folder, { recursive: true });
});

const IS_ENCRYPTED = {
  postgres: "select ssl as id from pg_stat_ssl where pid = pg_backend_pid()",
  mysql: "show session status where variable_name = 'Ssl_cipher' and value <> ''",
};

/** "TLS", "plain" or the error. It runs in a process of its own, whose system can trust a certificate. */
async function connectionBy(sql, trusted) {
  const { root } = project({ connections: { db: { sql } }, skills: [query("it", IS_ENCRYPTED[sql.split(":")[0]])] });
  const { stdout } = await cli(["call", "it", "--json"], {
    cwd: root,
    env: trusted && { NODE_EXTRA_CA_CERTS: trusted },
  });
  const { result, error } = JSON.parse(stdout);
  return error?.message ?? (result.rows.some(({ id }) => id !== false) ? "TLS" : "plain");
}
const UNTRUSTED = /not trusted.*no-verify/;

describe("PostgreSQL", () => {
  const at = (host, { port }, options, user = "postgres") => `postgres://${user}@${host}:${port}/postgres?${options}`;
  const own = `sslrootcert=${secure.certificate}`;

  test.each([
    ["localhost", "", /^TLS$/],
    ["localhost", "sslmode=disable", /^plain$/],
    ["localhost", "sslmode=allow", /^plain$/],
    ["localhost", "sslmode=require", UNTRUSTED],
    ["localhost", "sslrootcert=system", UNTRUSTED],
    ["localhost", `sslmode=require&${own}`, /^TLS$/],
    ["127.0.0.1", `sslmode=require&${own}`, UNTRUSTED],
    ["127.0.0.1", `sslmode=verify-ca&${own}`, /^TLS$/],
    ["127.0.0.1", "sslmode=no-verify&pgbouncer=true&channel_binding=prefer", /^TLS$/],
    ["localhost", "sslrootcert=gone.pem", /cannot be read/],
  ])("at %s with %j", async (host, options, outcome) => {
    expect(await connectionBy(at(host, secure, options))).toMatch(outcome);
  });

  test("sslrootcert=system trusts what the system does", async () => {
    expect(await connectionBy(at("localhost", secure, "sslrootcert=system"), secure.certificate)).toBe("TLS");
  });

  test.each([
    ["sslmode=prefer", /^plain$/],
    ["sslmode=no-verify", /does not support SSL/],
  ])("with no TLS, %s", async (options, outcome) => {
    expect(await connectionBy(at("127.0.0.1", plain, options))).toMatch(outcome);
  });

  test("channel_binding=require is enforced, and no password is sent without it", async () => {
    const admin = at("localhost", secure, "");
    await secure.query(
      admin,
      "create role bound login password 'p@ss/词'; create role bare login password 'in-the-clear'",
    );
    const rules = ["host all bound all scram-sha-256", "host all bare all password", "host all postgres all trust"];
    writeFileSync(join(secure.data, "pg_hba.conf"), rules.join("\n"));
    secure.stop();
    secure.start();
    const required = (user, mode, server = secure) =>
      connectionBy(at("localhost", server, `sslmode=${mode}&channel_binding=require`, user));
    const bound = `bound:${encodeURIComponent("p@ss/词")}`;
    expect(await required(bound, "no-verify")).toBe("TLS");
    expect(await required(bound, "disable")).toContain("channel binding");
    expect(await required("postgres", "no-verify")).toContain("channel binding");
    const relay = await relayTo(secure.port);
    expect(await required("bare:in-the-clear", "disable", relay)).toContain("channel binding");
    expect(relay.links.map(({ sent }) => sent).join()).not.toContain("in-the-clear");
  });
});

describe("MySQL", () => {
  const at = (host, { port }, options) => `mysql://root@${host}:${port}/?${options}`;
  const own = `ssl-ca=${forName.certificate}`;

  test.each([
    ["localhost", "", /^TLS$/],
    ["localhost", "ssl-mode=DISABLED", /^plain$/],
    ["localhost", "ssl-mode=REQUIRED", UNTRUSTED],
    ["localhost", "sslmode=require", UNTRUSTED],
    ["localhost", "sslaccept=strict", UNTRUSTED],
    ["localhost", `ssl-mode=REQUIRED&${own}`, /^TLS$/],
    ["127.0.0.1", `ssl-mode=REQUIRED&${own}`, UNTRUSTED],
    ["127.0.0.1", `ssl-mode=VERIFY_CA&${own}`, /^TLS$/],
    ["127.0.0.1", "ssl-mode=no-verify", /^TLS$/],
    ["127.0.0.1", 'ssl={"rejectUnauthorized":false}', /^TLS$/],
  ])("at %s with %j", async (host, options, outcome) => {
    expect(await connectionBy(at(host, mysql, options))).toMatch(outcome);
  });

  test("ssl={} takes a trusted certificate only for its own name", async () => {
    expect(await connectionBy(at("localhost", mysql, "ssl={}"), forName.certificate)).toBe("TLS");
    expect(await connectionBy(at("127.0.0.1", mysql, "ssl={}"), forName.certificate)).toMatch(UNTRUSTED);
  });

  test("a server with no TLS is refused where it is required, and a certificate may be for an address", async () => {
    expect(await connectionBy(at("127.0.0.1", mariadb, ""))).toBe("plain");
    for (const options of ["ssl-mode=REQUIRED", "sslmode=require"])
      expect(await connectionBy(at("127.0.0.1", mariadb, options))).toContain("does not support secure");
    await mariadb.stop();
    await mariadb.start(...withFiles(forAddress));
    expect(await connectionBy(at("127.0.0.1", mariadb, "ssl={}"), forAddress.certificate)).toBe("TLS");
    expect(await connectionBy(at("localhost", mariadb, "ssl={}"), forAddress.certificate)).toMatch(UNTRUSTED);
  });
});
