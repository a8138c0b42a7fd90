import type { Log } from "../core/values/types.ts";
import { stackOf } from "../util/text.ts";

/** Logs unhandled rejections and uncaught exceptions, which would otherwise end the process. Returns the undo. */
export function logUnhandledErrors(log: Log): () => void {
  const report = (error: unknown) => {
    // Writing to a closed stderr would raise the next one.
    if ((error as NodeJS.ErrnoException | undefined)?.code === "EPIPE") return;
    log.error("An error was left unhandled", { stack: stackOf(error) });
  };
  process.on("unhandledRejection", report).on("uncaughtException", report);
  return () => void process.off("unhandledRejection", report).off("uncaughtException", report);
}
