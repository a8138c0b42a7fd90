import { timeSliced } from "../../../util/async.ts";
import { KeywordIndex, type Terms } from "../../../util/keyword-index.ts";
import { eachTerm, type StemCache } from "../../../util/terms.ts";
import type { Table, TableId } from "./catalog.ts";

const WEIGHTS = { name: 6, comment: 3, columns: 1 };
/** Score bonuses. An exact name beats any sum of terms, and a substring ranks below any single term. */
const [WHOLE_NAME, PART_OF_NAME] = [1e6, 1e-6];

/** The tables whose names, comments or columns have a word of the search, the best first. */
export async function matchingTables(
  tables: Table[],
  words: { id: TableId; words: string | null }[],
  search: string,
): Promise<Table[]> {
  const ofColumns = new Map<TableId, string>();
  for (const row of words) ofColumns.set(row.id, `${ofColumns.get(row.id) ?? ""} ${row.words ?? ""}`);
  const index = new KeywordIndex(tables.length);
  const stems: StemCache = new Map();
  for await (const [position, { id, name, comment }] of timeSliced(tables.entries())) {
    const terms: Terms = new Map();
    const add = (text: string, factor: number) =>
      eachTerm(text, (term, weight) => terms.set(term, (terms.get(term) ?? 0) + weight * factor), stems);
    add(name, WEIGHTS.name);
    add(comment ?? "", WEIGHTS.comment);
    add(ofColumns.get(id) ?? "", WEIGHTS.columns);
    index.set(position, terms);
  }
  const scores = index.score(search);
  const bare = (name: string) => name.toLowerCase().replace(/["`]/g, "");
  const asked = new Set([bare(search), ...bare(search).split(/[\s,，、]+/)]);
  // The terms leave out common words and parts of words, and a table may be named by either.
  const bonus = (name: string) =>
    asked.has(name) || asked.has(name.replace(/.*\./, ""))
      ? WHOLE_NAME
      : name.includes(bare(search))
        ? PART_OF_NAME
        : 0;
  return tables
    .map((table, position) => ({ table, score: (scores[position] as number) + bonus(bare(table.name)) }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .map(({ table }) => table);
}
