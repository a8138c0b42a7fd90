import { ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/server";
import type { DispatchError, ErrorInfo } from "../core/call/errors.ts";
import { explain } from "../core/call/outcome.ts";
import type { Log } from "../core/values/types.ts";

const CLIENT_ERROR_CODES = ["INVALID_REQUEST", "INVALID_ARGS", "NOT_FOUND", "UNKNOWN_TOOL", "SKILL_ERROR"];

export const invalidParams = (message: string, data?: object) =>
  new ProtocolError(ProtocolErrorCode.InvalidParams, message, data);

export const badCursor = () => invalidParams("The cursor is not one of ours. List again from the start.");

export const protocolErrorOf = ({ code, message }: ErrorInfo | DispatchError, data?: object) =>
  CLIENT_ERROR_CODES.includes(code)
    ? invalidParams(message, data)
    : new ProtocolError(ProtocolErrorCode.InternalError, `${code}: ${message}`, data);

/** Converts what a handler throws to a protocol error. The SDK would otherwise send the client any error's message. */
export function withSafeErrors<Args extends unknown[], Result>(
  log: Log,
  handler: (...args: Args) => Result | Promise<Result>,
) {
  return async (...args: Args): Promise<Result> => {
    try {
      return await handler(...args);
    } catch (error) {
      throw error instanceof ProtocolError ? error : protocolErrorOf(explain(error, log));
    }
  };
}
