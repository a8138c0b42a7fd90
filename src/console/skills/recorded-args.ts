import type { Json } from "../../util/json.ts";
import { type FormValue, fromJson, isFormObject, writeValue } from "../form/form-value.ts";

/** How the call log and a job mark a value that they did not keep whole. */
const NOT_KEPT = /\[redacted\]|… \(\d+ characters\)$|^…$/;

const isCut = (value: FormValue) => isFormObject(value) && "…" in value;

/**
 * Undefined for a redacted or truncated value. An incomplete list or object is dropped too, since it would look
 * complete.
 */
function keptOf(value: FormValue): FormValue | undefined {
  if (typeof value === "string") return NOT_KEPT.test(value) ? undefined : value;
  if (Array.isArray(value)) {
    const items = value.map(keptOf);
    return items.includes(undefined) ? undefined : (items as FormValue[]);
  }
  if (!isFormObject(value)) return value;
  const members = Object.entries(value).map(([name, item]) => [name, isCut(item) ? undefined : keptOf(item)]);
  return Object.fromEntries(members.filter(([, item]) => item !== undefined));
}

/** A shortened or hidden value must not be sent as if it were the real one. */
export function recordedArgs(args: Json): { value: FormValue; hasGaps: boolean } {
  const whole = fromJson(args);
  const value = keptOf(whole) ?? {};
  return { value, hasGaps: writeValue(value) !== writeValue(whole) };
}
