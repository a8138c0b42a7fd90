import type { LabelledRequest } from "../search/feedback.ts";
import { parseJson, valueAt } from "../util/json.ts";
import { SetupError } from "../util/setup-error.ts";
import { readTextFile } from "../util/text-file.ts";

/** A file with a `{ "request", "skill" }` on each line. `line` says where each was. */
export function readLabelledRequests(path: string): (LabelledRequest & { line: number })[] {
  const requests = readTextFile(path)
    .split(/\r\n?|\n/)
    .flatMap((text, index) => {
      if (!text.trim()) return [];
      const value = parseJson(text.trim());
      const [request, skill] = [valueAt(value, ["request"]), valueAt(value, ["skill"])];
      if (typeof request === "string" && request.trim() && typeof skill === "string")
        return { ...(value as object), request, skill, line: index + 1 };
      const fault = value === undefined ? "This is not JSON" : "This lacks a request or a skill";
      throw new SetupError(`${path}:${index + 1}: ${fault}. Write each line as {"request": "…", "skill": "…"}.`);
    });
  if (requests.length === 0) throw new SetupError(`${path} has no requests.`);
  return requests;
}
