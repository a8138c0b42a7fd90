// The skills with which a caller looks at a database, and asks it anything that only reads.

import { DispatchError, SkillError } from "../../../core/call/errors.ts";
import type { Invocation, Runner } from "../../../core/call/runner.ts";
import { errorAt } from "../../../schema/finding.ts";
import type { Host } from "../../kind.ts";
import { type SqlConnection, type SqlDialect, statementOf, type Work } from "../driver.ts";
import { explainFailure } from "../failures.ts";
import type { SqlPool } from "../pool.ts";
import { probe } from "../probe.ts";
import { DEFAULT_MAX_ROWS } from "../rows.ts";
import { runWork } from "../run-work.ts";
import type { Ask, Catalog } from "./catalog.ts";
import { describeTables, type TablesRequest } from "./describe-tables.ts";
import type { ExploreSpec } from "./records.ts";

const MAX_CATALOG_ROWS = 1_000_000;

const CATALOGS: Record<SqlDialect, () => Promise<Catalog>> = {
  postgres: async () => (await import("../postgres/catalog.ts")).postgresCatalog,
  mysql: async () => (await import("../mysql/catalog.ts")).mySqlCatalog,
  sqlite: async () => (await import("../sqlite/catalog.ts")).sqliteCatalog,
};

const askingOn =
  (connection: SqlConnection): Ask =>
  async <Row>(...statement: Parameters<Ask>) => {
    const work: Work = { statements: [statementOf(...statement)], mode: "read", maxRows: MAX_CATALOG_ROWS };
    const { rows, truncated } = await connection.run(work);
    if (truncated) throw new SkillError("This schema is too large for that. Query the database's own catalog instead.");
    return rows as Row[];
  };

export function exploreRunner(explore: ExploreSpec["explore"], pool: SqlPool, { standIns }: Host): Runner {
  /** It is asked at each call, since a role can be given more at any time. */
  async function objectionToRole(connection: SqlConnection): Promise<string | undefined> {
    const unfit = await (await CATALOGS[pool.dialect]()).unfitRole(askingOn(connection));
    return (
      unfit &&
      `The connection "${pool.name}" cannot be explored as ${unfit.role}, who can reach the server's files or programs. Make a role that only reads, and put it in the URL: ${unfit.remedy}`
    );
  }

  async function requireFitRole(connection: SqlConnection): Promise<void> {
    const objection = await objectionToRole(connection);
    if (objection) throw new DispatchError("SKILL_UNAVAILABLE", objection);
  }

  const describe = ({ lifetime, args }: Invocation) =>
    pool.use(lifetime, async (connection) => {
      await requireFitRole(connection);
      return describeTables(await CATALOGS[pool.dialect](), askingOn(connection), args as TablesRequest);
    });

  async function query(call: Invocation) {
    const text = call.args.sql as string;
    // A driver would end the statement there.
    if (text.includes("\0")) throw new SkillError("The query has a NUL character. Remove it.");
    const work: Work = { statements: [statementOf(text)], mode: "explore", maxRows: DEFAULT_MAX_ROWS };
    const found = standIns?.sql(work) ?? (await runWork(call, pool, work, requireFitRole));
    if (found.truncated) call.reportCut({ of: "rows", parts: [["rows"], ["rowCount"]], flags: [["truncated"]] });
    return found;
  }

  const handler = (call: Invocation) =>
    (explore === "tables" ? describe(call) : query(call)).catch((error) => {
      throw explainFailure(error, pool.name, "explore");
    });
  const ping = () =>
    probe(pool, async (connection) => {
      await connection.prepare(statementOf("select 1"));
      const objection = await objectionToRole(connection);
      return objection ? [errorAt("/sql", objection)] : [];
    });
  // One of the two skills is enough to report their connection.
  return { pointer: "/sql", load: async () => handler, ping, ...(explore === "query" && { probe: ping }) };
}
