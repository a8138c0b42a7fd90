export interface SourceLocation {
  file: string;
  line: number;
  column: number;
}

/** Something wrong at a JSON Pointer. The message ends with the remedy. */
export interface Finding {
  severity: "error" | "warning";
  pointer: string;
  message: string;
  /** The position in another file, when the value at `pointer` names that file. */
  place?: SourceLocation;
}

export const errorAt = (pointer: string, message: string): Finding => ({ severity: "error", pointer, message });
export const warningAt = (pointer: string, message: string): Finding => ({ severity: "warning", pointer, message });
export const under = (prefix: string, findings: Finding[]): Finding[] =>
  findings.map((finding) => ({ ...finding, pointer: prefix + finding.pointer }));
export const isError = ({ severity }: Pick<Finding, "severity">): boolean => severity === "error";
