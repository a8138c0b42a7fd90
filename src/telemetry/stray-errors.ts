import type { Log } from "../core/values/types.ts";
import { stackOf } from "../util/text.ts";

/** Logs what a handler leaves rejected or throws from a timer, where Node would end the process. Returns the undo. */
export function surviveStrayErrors(log: Log): () => void {
  const report = (error: unknown) => {
    // Writing to a closed stderr would raise the next one.
    if ((error as NodeJS.ErrnoException | undefined)?.code === "EPIPE") return;
    log.error("An error was left unhandled", { stack: stackOf(error) });
  };
  process.on("unhandledRejection", report).on("uncaughtException", report);
  return () => void process.off("unhandledRejection", report).off("uncaughtException", report);
}
