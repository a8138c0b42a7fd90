import { DispatchError } from "../../core/call/errors.ts";
import { pointerKeys } from "../../util/json.ts";
import { clip } from "../../util/text.ts";

/** The first violation's path becomes the error's `param`. */
export function refusal(path: string, message: string): DispatchError {
  const subject = clip(pointerKeys(path).join("."), 100);
  return new DispatchError("INVALID_REQUEST", `"${subject}" ${message}`, { details: [{ path, message }] });
}
