import { SetupError } from "../util/setup-error.ts";
import { firstFew } from "../util/text.ts";

/** A finding with its place in a file. The message ends with the remedy. */
export interface Problem {
  severity: "error" | "warning";
  file: string;
  line: number;
  column: number;
  message: string;
  skill?: string;
  /** Every skill that has this problem, if there are several. `skill` and the place are those of the first. */
  skills?: string[];
  /** The problem is only that an optional skill of a built-in pack was left out. */
  isOptional?: true;
}

export function formatProblem({ file, line, column, severity, skill, skills, message }: Problem): string {
  const subject = skills ? firstFew(skills) : skill;
  return `${file}:${line}:${column}: ${severity}: ${subject ? `${subject}: ` : ""}${message}`;
}

export const sortByPosition = (problems: Problem[]): Problem[] =>
  problems.toSorted((a, b) => a.file.localeCompare(b.file) || a.line - b.line || a.column - b.column);

/** A manifest that cannot be used. */
export class ManifestError extends SetupError {
  override readonly name = "ManifestError";

  constructor(readonly problems: Problem[]) {
    super(problems.map(formatProblem).join("\n"));
  }
}
