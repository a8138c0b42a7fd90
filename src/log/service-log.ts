import { inspect } from "node:util";
import type { Secrets } from "../core/secrets.ts";
import type { Log, LogLevel } from "../core/types.ts";
import { clip, messageOf } from "../util/text.ts";

export type LogSink = (level: LogLevel, line: string) => void;

const LEVELS: LogLevel[] = ["debug", "info", "warn", "error"];
const MAX_ENTRY_LENGTH = 16_000;

const toStderr: LogSink = (level, line) => {
  process.stderr.write(`${new Date().toISOString()} ${level.padEnd(5)} ${line}\n`);
};

export function formatEntry(message: string, fields?: Record<string, unknown>): string {
  const { stack, ...rest } = fields ?? {};
  const details =
    Object.keys(rest).length > 0 ? ` ${inspect(rest, { breakLength: Infinity, depth: 4, maxStringLength: null })}` : "";
  return `${messageOf(message)}${details}${stack ? `\n${stack}` : ""}`;
}

/** The log that operators read. Calls have a log of their own. */
export function createLog(least: LogLevel, secrets: Secrets, sink = toStderr): Log {
  const at = (level: LogLevel) => (message: string, fields?: Record<string, unknown>) => {
    if (LEVELS.indexOf(level) < LEVELS.indexOf(least)) return;
    const text = secrets.scrub(formatEntry(message, fields));
    // Indented, so that a caller's text cannot pass for an entry of its own.
    sink(
      level,
      clip(text, MAX_ENTRY_LENGTH)
        .replace(/\r\n?|\n/g, "\n  ")
        .replaceAll("\x1b", "␛"),
    );
  };
  return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
}
