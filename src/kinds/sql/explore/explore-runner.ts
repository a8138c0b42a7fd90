// The skills that let a caller inspect a database's schema and run read-only queries.

import { DispatchError, SkillError } from "../../../core/call/errors.ts";
import type { Invocation, Runner } from "../../../core/call/runner.ts";
import { errorAt } from "../../../schema/finding.ts";
import type { Host } from "../../kind.ts";
import { type SqlConnection, type SqlDialect, type SqlRequest, statementOf } from "../driver.ts";
import { exportCsv } from "../export.ts";
import { explainFailure } from "../failures.ts";
import { mocked } from "../mocked.ts";
import type { SqlPool } from "../pool.ts";
import { probe } from "../probe.ts";
import { DEFAULT_MAX_ROWS, MORE_ROWS } from "../rows.ts";
import { type QueryCall, runRequest } from "../run-request.ts";
import type { Catalog, RunQuery } from "./catalog.ts";
import { describeTables, type TablesRequest } from "./describe-tables.ts";
import type { ExploreSpec } from "./records.ts";

const MAX_CATALOG_ROWS = 1_000_000;

const CATALOGS: Record<SqlDialect, () => Promise<Catalog>> = {
  postgres: async () => (await import("../postgres/catalog.ts")).postgresCatalog,
  mysql: async () => (await import("../mysql/catalog.ts")).mySqlCatalog,
  sqlite: async () => (await import("../sqlite/catalog.ts")).sqliteCatalog,
};

const queryOn =
  (connection: SqlConnection): RunQuery =>
  async <Row>(...statement: Parameters<RunQuery>) => {
    const work: SqlRequest = { statements: [statementOf(...statement)], mode: "read", maxRows: MAX_CATALOG_ROWS };
    const { rows, truncated } = await connection.run(work);
    if (truncated) throw new SkillError("This schema is too large for that. Query the database's own catalog instead.");
    return rows as Row[];
  };

export function exploreRunner(explore: ExploreSpec["explore"], pool: SqlPool, host: Host): Runner {
  /** Checked on every call, since a role can be granted more privileges at any time. */
  async function roleError(connection: SqlConnection): Promise<string | undefined> {
    const privileged = await (await CATALOGS[pool.dialect]()).privilegedRole(queryOn(connection));
    return (
      privileged &&
      `The connection "${pool.name}" cannot be explored as ${privileged.role}, who can reach the server's files or programs. Make a role that only reads, and put it in the URL: ${privileged.remedy}`
    );
  }

  async function assertUnprivilegedRole(connection: SqlConnection): Promise<void> {
    const message = await roleError(connection);
    if (message) throw new DispatchError("SKILL_UNAVAILABLE", message);
  }

  const describe = ({ lifetime, args }: Invocation) =>
    pool.use(lifetime, async (connection) => {
      await assertUnprivilegedRole(connection);
      return describeTables(await CATALOGS[pool.dialect](), queryOn(connection), args as TablesRequest);
    });

  const run = async (call: QueryCall, work: SqlRequest) =>
    mocked(host, work) ?? runRequest(call, pool, work, assertUnprivilegedRole);

  async function query(call: Invocation) {
    const text = call.args.sql as string;
    // A driver would end the statement there.
    if (text.includes("\0")) throw new SkillError("The query has a NUL character. Remove it.");
    const work: SqlRequest = { statements: [statementOf(text)], mode: "explore", maxRows: DEFAULT_MAX_ROWS };
    if (call.args.as) {
      const name = (call.args.filename as string | undefined) ?? pool.name;
      return exportCsv(call, name, (csv, part) => run(part, { ...work, csv }));
    }
    const found = await run(call, work);
    if (found.truncated) call.reportTruncation(MORE_ROWS);
    return found;
  }

  const handler = (call: Invocation) =>
    (explore === "tables" ? describe(call) : query(call)).catch((error) => {
      throw explainFailure(error, pool.name, "explore");
    });
  const ping = () =>
    probe(pool, async (connection) => {
      await connection.prepare(statementOf("select 1"));
      const message = await roleError(connection);
      return message ? [errorAt("/sql", message)] : [];
    });
  // One of the two skills is enough to report their connection.
  return { pointer: "/sql", load: async () => handler, ping, ...(explore === "query" && { probe: ping }) };
}
