// A skill whose statements its author wrote.

import { relative, resolve } from "node:path";
import type { Handler, Runner } from "../../core/call/runner.ts";
import type { Truncation } from "../../core/values/truncation.ts";
import type { SkillFields } from "../../core/values/types.ts";
import { errorAt, type Finding, warningAt } from "../../schema/finding.ts";
import { truncationAfter, truncationAt } from "../../templates/partial-results.ts";
import { inputsOf, type TemplateCompiler } from "../../templates/template-compiler.ts";
import { allOf } from "../../util/async.ts";
import type { Json } from "../../util/json.ts";
import { type Sources, signatureOf } from "../../util/sources.ts";
import { type FileResultSpec, filenameTemplate } from "../file-result.ts";
import type { Host } from "../kind.ts";
import { templateRunner } from "../template-runner.ts";
import type { SqlResult } from "./driver.ts";
import { SqlError, type SqlRequest, type Statement } from "./driver.ts";
import { exportCsv } from "./export.ts";
import { explainFailure } from "./failures.ts";
import { mocked } from "./mocked.ts";
import type { SqlPool } from "./pool.ts";
import { prepareEach } from "./probe.ts";
import { inlineQueries, type Queries, queriesInFile } from "./query-source.ts";
import { QueryTemplate } from "./query-template.ts";
import { DEFAULT_MAX_ROWS, MORE_ROWS } from "./rows.ts";
import { type QueryCall, runRequest } from "./run-request.ts";
import { changesTables } from "./sql-text.ts";

export interface QuerySpec extends FileResultSpec {
  connection: string;
  query?: string | string[];
  file?: string;
  maxRows?: number;
  result?: Json;
}

type QueryRecord = SkillFields & { sql: QuerySpec };

const RESULT_FIELDS = ["rows", "rowCount", "truncated"];
const RESULT_INPUTS = { ...Object.fromEntries(RESULT_FIELDS.map((field) => [field, null])), response: RESULT_FIELDS };

function compile(
  record: QueryRecord,
  { sources, findings }: Queries,
  { dialect }: SqlPool,
  templates: TemplateCompiler,
): QueryTemplate[] {
  const { query, file } = record.sql;
  if ((query === undefined) === (file === undefined))
    templates.findings.push(errorAt("/sql", 'A sql skill has "query" or "file". Write one of them.'));
  templates.findings.push(...findings);
  const queries = sources.map((source) => new QueryTemplate(source, record, dialect, templates));
  if (dialect === "mysql" && queries.length > 1 && queries.some(({ code }) => changesTables(code))) {
    const message = "MySQL commits at each change to a table, so a failure leaves this list half done. Split it.";
    templates.findings.push(warningAt(file === undefined ? "/sql/query" : "/sql/file", message));
  }
  if (record.sql.as) templates.findings.push(...exportErrors(record, queries));
  return queries;
}

/** A write would be committed before its file is safe, and the rows that it removed could be lost. */
function exportErrors({ sql, readOnly }: QueryRecord, queries: QueryTemplate[]): Finding[] {
  const unused = (["maxRows", "result"] as const).filter((field) => sql[field] !== undefined);
  const errors = unused.map((field) =>
    errorAt(`/sql/${field}`, `An export is a file of every row. Remove "${field}".`),
  );
  if (readOnly !== false && queries.at(-1)?.form !== "other") return errors;
  return [...errors, errorAt("/sql/as", "An export only reads. End it with a select, and write in another skill.")];
}

/** A plain read needs no `readOnly` to be run as one. Only a view could make it write, and its author can say so. */
function modeOf({ readOnly, sql }: QueryRecord, [first, second]: QueryTemplate[]): SqlRequest["mode"] {
  if (readOnly !== false && first?.form === "plain read" && !second) return "lookup";
  return readOnly || sql.as ? "read" : "write";
}

/**
 * The truncation that one of our limits caused, if any. The byte limit may be reached before the author's `maxRows`.
 */
function cutOf(found: SqlResult, { maxRows, result }: QuerySpec): Truncation | undefined {
  if (!found.truncated || found.rows.length === maxRows) return undefined;
  // A write counts all the rows that it changed.
  const cut = found.rowCount > found.rows.length ? { ...MORE_ROWS, parts: [["rows"]] } : MORE_ROWS;
  return result === undefined ? cut : truncationAfter(result, truncationAt(cut, [], ["response"]));
}

export function queryRunner(record: QueryRecord, root: string, pool: SqlPool, host: Host): Runner {
  const { query = [], file, result, maxRows = DEFAULT_MAX_ROWS } = record.sql;
  const sources: Sources = new Map();
  if (file !== undefined) sources.set(resolve(root, file), signatureOf(resolve(root, file)));
  const written = file === undefined ? inlineQueries(query) : queriesInFile(file, root, pool.dialect);
  let queries: QueryTemplate[] = [];

  function locationOf(error: unknown, statements: Statement[]): string | undefined {
    if (!(error instanceof SqlError)) return undefined;
    const location = queries[statements.indexOf(error.info.statement as Statement)]?.explain(error, "").place;
    return location && `${relative(root, location.file)}:${location.line}`;
  }

  function createHandler(templates: TemplateCompiler): Handler {
    queries = compile(record, written, pool, templates);
    const pick = templates.value(result, "/sql/result", RESULT_INPUTS);
    const mode = modeOf(record, queries);
    const filename = filenameTemplate(record.sql, "/sql", templates);
    const run = async (call: QueryCall, work: SqlRequest) =>
      mocked(host, work) ??
      (await runRequest(call, pool, work).catch((error) => {
        throw explainFailure(error, pool.name, mode, locationOf(error, work.statements));
      }));
    return async (call) => {
      const inputs = inputsOf(call, host.settings.env);
      const work = { statements: await allOf(queries.map((each) => each.render(inputs))), mode, maxRows };
      if (record.sql.as)
        return exportCsv(call, (await filename(inputs)) ?? record.name, (csv, part) => run(part, { ...work, csv }));
      const found = await run(call, work);
      call.effects.confirm();
      if (found.truncated) call.reportTruncation(cutOf(found, record.sql));
      return result === undefined ? found : pick({ ...inputs, ...found, response: found });
    };
  }

  const runner = templateRunner(record, "/sql", createHandler);
  const filedText = file && written.sources.map(({ text }) => text).join(";");
  const givesFile = record.sql.as !== undefined;
  return { ...runner, givesFile, filedText, sources: () => sources, probe: () => prepareEach(pool, queries) };
}
