import { resolve } from "node:path";
import type { Connected } from "../../core/connection.ts";
import { DispatchError, SkillError } from "../../core/errors.ts";
import { Lifetime } from "../../core/lifetime.ts";
import type { Cut, Handler } from "../../core/runner.ts";
import { type SpanFacts, traced } from "../../core/tracing.ts";
import type { SkillFields } from "../../core/types.ts";
import type { Finding } from "../../schema/finding.ts";
import { errorAt, warningAt } from "../../schema/finding.ts";
import type { Env } from "../../settings/env.ts";
import { cutAfter, cutAt } from "../../templates/partial-results.ts";
import { inputsOf, type TemplateCompiler } from "../../templates/template-compiler.ts";
import { allOf } from "../../util/async.ts";
import type { Json } from "../../util/json.ts";
import { Shared } from "../../util/shared.ts";
import { messageOf } from "../../util/text.ts";
import { filledIn, holdConnection } from "../hold-connection.ts";
import type { Host, Kind } from "../kind.ts";
import { templateRunner } from "../template-runner.ts";
import { changesTables, SqlError, type Work } from "./driver.ts";
import { SqlPool } from "./pool.ts";
import { queryTemplate } from "./query-template.ts";

interface SqlSpec {
  connection: string;
  query: string | string[];
  maxRows?: number;
  result?: Json;
}

type SqlRecord = SkillFields & Connected & { sql: SqlSpec };

const DEFAULT_MAX_ROWS = 1000;
const ANY_QUERY = { sampleText: () => "select 1", pointer: "/sql/connection" };
const PROBE_MS = 15_000;
const RESULT_FIELDS = ["rows", "rowCount", "truncated"];
const RESULT_INPUTS = { ...Object.fromEntries(RESULT_FIELDS.map((field) => [field, null])), response: RESULT_FIELDS };

function explainSqlFailure(error: unknown, { name }: SqlPool, readOnly: boolean): unknown {
  if (error instanceof DispatchError || error instanceof SkillError) return error;
  if (!(error instanceof SqlError)) {
    const lost = `The connection to the database "${name}" was lost (${messageOf(error)}).`;
    return readOnly
      ? new DispatchError("SKILL_UNAVAILABLE", `${lost} Try again.`)
      : new DispatchError(
          "INTERRUPTED",
          `${lost} Its changes may or may not have been made. Check before you try again.`,
        );
  }
  if (error.kind === "query") return new Error(`the database refused its query: ${error.message}`);
  const refused = `The database refused this: ${error.message.replace(/\.$/, "")}. Nothing was changed.`;
  return error.kind === "busy"
    ? new DispatchError("SKILL_ERROR", `${refused} Try again.`, { retryAfterSeconds: 1 })
    : new SkillError(refused);
}

/** A password may hold characters that mean something in a URL. */
const urlOf = (written: string, env: Env) =>
  filledIn(
    written.replace(/(?<=:\/\/)[^@/]*@/, (user) =>
      user.replace(/\{\{.*?\}\}/g, (variable) => encodeURIComponent(filledIn(variable, env))),
    ),
    env,
  );

function compile({ sql: spec }: SqlRecord, templates: TemplateCompiler, { dialect }: SqlPool) {
  const { query, result } = spec;
  const queries = Array.isArray(query)
    ? query.map((text, index) => queryTemplate(text, `/sql/query/${index}`, dialect, templates))
    : [queryTemplate(query, "/sql/query", dialect, templates)];
  if (dialect === "mysql" && Array.isArray(query) && query.length > 1 && query.some(changesTables))
    templates.findings.push(
      warningAt(
        "/sql/query",
        "MySQL commits at each change to a table, so a failure leaves this list half done. Split it.",
      ),
    );
  return { queries, pick: templates.value(result, "/sql/result", RESULT_INPUTS) };
}

type Compiled = ReturnType<typeof compile>;

/** The text has placeholders, and no values. */
const querySpan = ({ name, dialect }: SqlPool, { statements }: Work): SpanFacts => ({
  name: `query ${name}`,
  kind: "CLIENT",
  attributes: {
    "db.system.name": dialect === "postgres" ? "postgresql" : dialect,
    "db.query.text": statements.map(({ text }) => text).join(";\n"),
  },
});

function sqlHandler(
  record: SqlRecord,
  { queries, pick }: Compiled,
  pool: SqlPool,
  { settings: { env }, standIns }: Host,
): Handler {
  const {
    readOnly = false,
    sql: { maxRows = DEFAULT_MAX_ROWS, result },
  } = record;
  return async (call) => {
    const inputs = inputsOf(call, env);
    const work = { statements: await allOf(queries.map(({ render }) => render(inputs))), readOnly, maxRows };
    const run = () =>
      pool.use(call.lifetime, (connection) => {
        call.effects.begin();
        return connection.run(work);
      });
    const found =
      standIns?.sql(work) ??
      (await traced(call.origin, () => querySpan(pool, work), run).catch((error) => {
        // MySQL may have committed a part, as it does in a procedure.
        if (error instanceof SqlError && pool.dialect !== "mysql") call.effects.retract();
        throw explainSqlFailure(error, pool, readOnly);
      }));
    call.effects.confirm();
    // The limit on bytes may have come before the author's.
    if (found.truncated && found.rows.length !== record.sql.maxRows) {
      // A write counts all the rows that it changed.
      const parts = found.rowCount > found.rows.length ? [["rows"]] : [["rows"], ["rowCount"]];
      const cut: Cut = { of: "rows", parts, flags: [["truncated"]] };
      call.reportCut(result === undefined ? cut : cutAfter(result, cutAt(cut, [], ["response"])));
    }
    return result === undefined ? found : pick({ ...inputs, ...found, response: found });
  };
}

async function probe(
  queries: Pick<Compiled["queries"][number], "sampleText" | "pointer">[],
  pool: SqlPool,
): Promise<Finding[]> {
  const lifetime = new Lifetime();
  const timer = setTimeout(
    () => lifetime.abort(new DispatchError("TIMEOUT", "The database does not answer.")),
    PROBE_MS,
  );
  try {
    for (const { sampleText, pointer } of queries) {
      // From here on, what the database would accept depends on statements that have not run.
      if (/^\s*(create|drop|alter)\b/i.test(sampleText())) break;
      const error = await pool
        .use(lifetime, (connection) => connection.prepare(sampleText()))
        .then(
          () => undefined,
          (thrown) => thrown,
        );
      if (error instanceof SqlError)
        return [errorAt(pointer, `The database refuses this query: ${error.message}. Correct it.`)];
      if (error) return [errorAt("/sql/connection", messageOf(error))];
    }
    return [];
  } finally {
    clearTimeout(timer);
  }
}

export const sql: Kind<SqlRecord> = {
  open(host) {
    const pools = new Shared<SqlPool>();
    const { env } = host.settings;
    return (record, root) => {
      const { name = "", sql: written = "", root: from = "" } = record.connected ?? {};
      const settings = [name, urlOf(written, env), resolve(root, from)] as const;
      const { connection: pool, holding } = holdConnection(
        pools,
        settings,
        () => new SqlPool(...settings, host.log),
        host,
      );
      let compiled: Compiled;
      const runner = templateRunner(record, "/sql", (templates) => {
        compiled = compile(record, templates, pool);
        return sqlHandler(record, compiled, pool, host);
      });
      return {
        ...runner,
        ...holding,
        probe: () => probe(compiled.queries, pool),
        ping: () => probe([ANY_QUERY], pool),
      };
    };
  },
  connection: (record) => ({ name: record.sql.connection, type: "sql" }),
};
