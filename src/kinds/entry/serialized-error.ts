import { ArgumentsRefused, DispatchError, type ErrorInfo, SkillError } from "../../core/call/errors.ts";
import { classify } from "../../core/call/outcome.ts";
import { messageOf, stackOf } from "../../util/text.ts";

/** An error as it is sent between the service and a process that runs a handler. */
export interface SerializedError {
  kind: ReturnType<typeof classify>;
  error: Omit<ErrorInfo, "code"> & { code?: string };
  stack?: string;
}

export function serializeError(thrown: unknown): SerializedError {
  const kind = classify(thrown);
  if (kind === "passed on") return { kind, error: (thrown as DispatchError).toJSON() };
  const details = kind === "arguments" ? (thrown as ArgumentsRefused).violations : undefined;
  return { kind, error: { message: messageOf(thrown), details }, stack: stackOf(thrown) };
}

export function deserializeError({ kind, error, stack }: SerializedError): Error {
  if (kind === "passed on") return DispatchError.from(error as ErrorInfo);
  if (kind === "arguments") return new ArgumentsRefused(error.details ?? []);
  return Object.assign(kind === "expected" ? new SkillError(error.message) : new Error(error.message), { stack });
}
