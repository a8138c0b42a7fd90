import { type ErrorInfo, statusOf } from "../../core/call/errors.ts";
import { pointerKeys } from "../../util/json.ts";

const TYPES: Record<number, string> = { 401: "authentication_error", 403: "permission_error", 429: "rate_limit_error" };
/** Error codes that OpenAI's clients know by another name. */
const CODES: Record<string, string> = { UNKNOWN_TOOL: "model_not_found", UNAUTHORIZED: "invalid_api_key" };

export function errorBody({ code, message, details }: ErrorInfo) {
  const status = statusOf(code);
  const param = code === "UNKNOWN_TOOL" ? "model" : pointerKeys(details?.[0]?.path ?? "").join(".") || null;
  const type = TYPES[status] ?? (status < 500 ? "invalid_request_error" : "server_error");
  return { error: { message, type, param, code: CODES[code] ?? code.toLowerCase() } };
}
