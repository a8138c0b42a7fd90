import type { CallResult } from "../core/call/call-result.ts";
import type { Progress } from "../core/values/types.ts";
import type { EventStream } from "./event-streams.ts";

const PAUSE_MS = 100;

/** Streams a call's progress. The stream is opened by the first report, so a call that makes none keeps its HTTP status. */
export function progressStream(open: () => EventStream) {
  let stream: EventStream | undefined;
  let latest: Progress;
  let timer: NodeJS.Timeout | undefined;
  let hasEnded = false;

  function flush(): void {
    timer = undefined;
    try {
      stream ??= open();
    } catch {
      // With too many streams open, the result comes alone.
      return;
    }
    stream.send("progress", { ...latest });
  }

  return {
    onProgress(progress: Progress): void {
      latest = progress;
      if (!hasEnded) timer ??= setTimeout(flush, PAUSE_MS);
    },
    /** False if nothing was streamed, and the result has yet to be sent. */
    end(result: CallResult): boolean {
      hasEnded = true;
      clearTimeout(timer);
      stream?.send("result", result);
      stream?.end();
      return stream !== undefined;
    },
  };
}
