import type { Violation } from "../../schema/violations.ts";
import type { Json, JsonObject } from "../../util/json.ts";
import type { FormValue } from "./form-value.ts";
import type { Picks } from "./picks.ts";

export interface FieldProps {
  root: JsonObject;
  picks: Picks;
  violations: Violation[];
  schema: Json | undefined;
  name: string;
  path: string;
  isRequired?: boolean;
  /** An item of a list cannot be left out. */
  isItem?: boolean;
  isSecret?: boolean;
  /** How many objects without a value it is in, one inside the other. */
  emptyDepth?: number;
  value: FormValue | undefined;
  onChange(value: FormValue | undefined): void;
}
