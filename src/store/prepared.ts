const MARK = "/* prepared */";

/** Has each PostgreSQL connection reuse its plan for a frequent statement. Its text must be one of few, since none is forgotten. */
export const prepared = (statement: string): string => MARK + statement;

const names = new Map<string, string>();

/** The name under which a statement is prepared, if it is. */
export function nameOf(statement: string): string | undefined {
  if (!statement.startsWith(MARK)) return undefined;
  if (!names.has(statement)) names.set(statement, `skills_${names.size}`);
  return names.get(statement);
}
