import { useState } from "preact/hooks";
import { isObject, type Json, type JsonObject, valueAt } from "../../util/json.ts";
import { t } from "../language.ts";
import { Code, Notice, ShowMore } from "./parts.tsx";

const PAGE = 100;
const MAX_COLUMNS = 100;
const MAX_CELL_LENGTH = 500;

interface Table {
  rows: JsonObject[];
  columns: string[];
  /** The other fields of the object that has the rows. */
  rest?: JsonObject;
}

const areRows = (value: Json): value is JsonObject[] =>
  Array.isArray(value) && value.length > 0 && value.every(isObject);

/** For a list of objects, or an object with one such list in it. */
export function tableIn(value: Json): Table | undefined {
  const [list, ...others] = Object.entries(isObject(value) ? value : { "": value }).filter(([, each]) => areRows(each));
  if (!list || others.length > 0) return undefined;
  const [name, rows] = list as [string, JsonObject[]];
  const columns = new Set<string>();
  for (const row of rows) for (const column in row) columns.add(column);
  if (columns.size === 0 || columns.size > MAX_COLUMNS) return undefined;
  const rest = isObject(value) ? Object.entries(value).filter(([key]) => key !== name) : [];
  return { rows, columns: [...columns], rest: rest.length > 0 ? Object.fromEntries(rest) : undefined };
}

function Cell({ value }: { value: Json | undefined }) {
  if (value === undefined) return <td />;
  if (value === null || value === "") return <td class="muted mono">{JSON.stringify(value)}</td>;
  const text = typeof value === "string" ? value : JSON.stringify(value);
  const hidden = text.length - MAX_CELL_LENGTH;
  return (
    <td class={typeof value === "number" ? "number" : typeof value === "string" ? "" : "mono"}>
      {text.slice(0, MAX_CELL_LENGTH)}
      {hidden > 0 && <span class="muted">… {t("{count} more characters", { count: hidden })}</span>}
    </td>
  );
}

function Grid({ rows, columns, rest }: Table) {
  const [count, setCount] = useState(PAGE);
  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must be reachable by keyboard */}
      <div class="rows" tabIndex={0}>
        <table>
          <thead>
            <tr>
              {columns.map((column) => (
                <th key={column} class={typeof rows[0]?.[column] === "number" ? "number" : ""}>
                  {column}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.slice(0, count).map((row, index) => (
              <tr key={index}>
                {columns.map((column) => (
                  <Cell key={column} value={valueAt(row, [column])} />
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <ShowMore shown={count} all={rows.length} onClick={() => setCount(count + PAGE)} />
      {rest && <Code>{rest}</Code>}
    </>
  );
}

export function Rows({ table, value }: { table: Table; value: Json }) {
  const [isJson, setJson] = useState(false);
  return (
    <div class="stack tight">
      <div class="row spread">
        <span class="muted">{t("Rows: {count}", { count: table.rows.length })}</span>
        <div class="segments">
          <button type="button" aria-pressed={!isJson} onClick={() => setJson(false)}>
            {t("Table")}
          </button>
          <button type="button" aria-pressed={isJson} onClick={() => setJson(true)}>
            {t("As JSON")}
          </button>
        </div>
      </div>
      {table.rest?.truncated === true && <Notice tone="warn">{t("These are not all the rows.")}</Notice>}
      {isJson ? <Code>{value}</Code> : <Grid {...table} />}
    </div>
  );
}
