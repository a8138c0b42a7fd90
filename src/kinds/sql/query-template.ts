import type { SkillFields } from "../../core/values/types.ts";
import { errorAt, type Finding } from "../../schema/finding.ts";
import type { Inputs } from "../../templates/placeholder.ts";
import { placeholdersIn, valuesOf } from "../../templates/template.ts";
import type { TemplateCompiler } from "../../templates/template-compiler.ts";
import { type Awaitable, andThen } from "../../util/async.ts";
import type { Json } from "../../util/json.ts";
import { type Binding, bindValue, positionBetween } from "./bind-values.ts";
import { declaredFor } from "./declared-types.ts";
import type { SqlDialect, SqlError, Statement } from "./driver.ts";
import { lintStatement } from "./query-lint.ts";
import type { QuerySource } from "./query-source.ts";
import { formOf, MARKER, maskLiterals } from "./sql-text.ts";

const lineBreaksIn = (text: string) => text.replace(/[^\n]/g, "");

/** PostgreSQL takes a list as one array, which keeps the statement the same whatever its length. */
function withArrayTest(text: string, code: string): string {
  const { index, 1: not } = /(\bnot\s+)?\bin\s*\(\s*$/i.exec(code) as RegExpExecArray;
  return text.slice(0, index) + (not ? "<> all(" : "= any(") + lineBreaksIn(text.slice(index));
}

/** Makes one statement, in which every placeholder is a bound parameter. */
export class QueryTemplate {
  readonly form: Statement["form"];
  /** Its text, less comments and what is quoted. */
  readonly code: string;
  readonly #bindings: Binding[];
  /**
   * The SQL between the placeholders. It keeps the source's line breaks, so that a database error maps to a source
   * line.
   */
  readonly #texts: string[];

  constructor(
    private readonly source: QuerySource,
    record: SkillFields,
    private readonly dialect: SqlDialect,
    templates: TemplateCompiler,
  ) {
    const parts = templates.text(source.text, source.pointer, {}, source.locationOf);
    const skeleton = parts.map((part) => (typeof part === "string" ? part : MARKER)).join("");
    const placeholders = placeholdersIn(parts);
    const code = maskLiterals(skeleton, dialect);
    const indexes = Array.from(skeleton.matchAll(/\0/g), ({ index }) => index);
    for (const [message, index] of lintStatement(skeleton, code, dialect)) {
      const earlier = placeholders.slice(0, indexes.filter((each) => each < index).length);
      const offset = earlier.reduce((sum, { writtenLength }) => sum + writtenLength - 1, index);
      templates.findings.push(this.#errorAt(offset, message));
    }
    // A NUL would be mistaken for a placeholder's marker.
    if (source.text.includes(MARKER))
      templates.findings.push(this.#errorAt(source.text.indexOf(MARKER), "This query has a NUL character. Remove it."));
    this.code = code;
    this.form = formOf(skeleton, dialect);
    this.#bindings = placeholders.map((placeholder, count) => {
      const index = indexes[count] as number;
      const position = positionBetween(code.slice(0, index), code.slice(index + 1));
      return { placeholder, position, ...declaredFor(placeholder, record, position === "list") };
    });
    this.#texts = skeleton.split(MARKER).map((text, count) => {
      const isBeforeArray = dialect === "postgres" && this.#bindings[count]?.position === "list";
      const start = (indexes[count - 1] ?? -1) + 1;
      const own = isBeforeArray ? withArrayTest(text, code.slice(start, start + text.length)) : text;
      return lineBreaksIn(placeholders[count - 1]?.source ?? "") + own;
    });
  }

  render(inputs: Inputs): Awaitable<Statement> {
    const placeholders = this.#bindings.map(({ placeholder }) => placeholder);
    return andThen(valuesOf(placeholders, inputs), (values) => this.#statementWith(values));
  }

  /** With no values, for the database to check. */
  sample(): Statement {
    return this.#statementWith(this.#bindings.map(({ position }) => (/limit|offset/.test(position) ? 1 : null)));
  }

  /** A finding at the line that the database reported, or else at the statement's start. */
  explain({ info: { statement, offset } }: SqlError, message: string): Finding {
    const before =
      offset === undefined ? this.source.text.slice(0, this.code.search(/\S/)) : statement?.text.slice(0, offset);
    const linesBefore = lineBreaksIn(before ?? "").length;
    const [upToLine = ""] = new RegExp(`^([^\\n]*\\n){${linesBefore}}[ \\t]*`).exec(this.source.text) ?? [];
    return this.#errorAt(upToLine.length, message);
  }

  #errorAt(offset: number, message: string): Finding {
    return { ...errorAt(this.source.pointer, message), place: this.source.locationOf(offset) };
  }

  #statementWith(values: (Json | undefined)[]): Statement {
    const statement: Statement = { text: this.#texts[0] as string, values: [], types: [], form: this.form };
    for (const [index, binding] of this.#bindings.entries())
      statement.text += bindValue(statement, binding, values[index], this.dialect) + this.#texts[index + 1];
    return statement;
  }
}
