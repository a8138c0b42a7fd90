import type { Readable } from "node:stream";

export interface LineLimit {
  maxLength: number;
  onExceeded(): void;
}

/** Unlike `readline`, this splits at "\n" alone, and gives up on a line that grows past its limit. */
export function readLines(stream: Readable, onLine: (line: string) => void, limit?: LineLimit): void {
  let partial = "";
  stream.setEncoding("utf8").on("data", (text: string) => {
    const lines = text.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop() as string;
    for (const line of lines) onLine(line);
    if (!limit || partial.length <= limit.maxLength) return;
    partial = "";
    limit.onExceeded();
  });
}
