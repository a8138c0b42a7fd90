import { inspect } from "node:util";
import { toJson } from "../core/values/json-value.ts";
import type { Secrets } from "../core/values/secrets.ts";
import type { Log, LogFields, LogLevel } from "../core/values/types.ts";
import { parseJson } from "../util/json.ts";
import { clip, messageOf } from "../util/text.ts";

export type LogSink = (level: LogLevel, line: string) => void;

type Scrub = (text: string) => string;

const LEVELS: LogLevel[] = ["debug", "info", "warn", "error"];
const MAX_ENTRY_LENGTH = 16_000;

const inspected = (value: unknown) => inspect(value, { breakLength: Infinity, depth: 4, maxStringLength: null });

function textLine(_: LogLevel, message: string, { stack, ...rest }: LogFields, scrub: Scrub): string {
  const details = Object.keys(rest).length > 0 ? ` ${inspected(rest)}` : "";
  // Indented, so that a caller's text cannot pass for an entry of its own.
  return clip(scrub(`${messageOf(message)}${details}${stack ? `\n${stack}` : ""}`), MAX_ENTRY_LENGTH)
    .replace(/\r\n?|\n/g, "\n  ")
    .replaceAll("\x1b", "␛");
}

function jsonText(value: unknown): string {
  try {
    return JSON.stringify(value instanceof Error ? inspected(value) : toJson(value));
  } catch {
    return JSON.stringify(inspected(value));
  }
}

function jsonLine(level: LogLevel, message: string, fields: LogFields, scrub: Scrub): string {
  // A value that is no longer JSON once it has been scrubbed or cut stays as that text.
  const scrubbed = (value: unknown) => {
    const text = clip(scrub(typeof value === "string" ? value : jsonText(value)), MAX_ENTRY_LENGTH);
    return typeof value === "string" ? text : (parseJson(text) ?? (value === null ? null : text));
  };
  const own = { time: new Date().toISOString(), level, message: scrubbed(messageOf(message)) };
  const others = Object.entries(fields)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => [Object.hasOwn(own, name) ? `_${name}` : scrub(name), scrubbed(value)]);
  return JSON.stringify({ ...own, ...Object.fromEntries(others) });
}

/** The log that operators read. Calls have a log of their own. */
export function createLog(
  { logLevel, logFormat }: { logLevel: LogLevel; logFormat: "text" | "json" },
  secrets: Secrets,
  sink?: LogSink,
): Log {
  const format = logFormat === "json" ? jsonLine : textLine;
  const toStderr: LogSink = (level, line) => {
    const start = logFormat === "json" ? "" : `${new Date().toISOString()} ${level.padEnd(5)} `;
    process.stderr.write(`${start}${line}\n`);
  };
  const at =
    (level: LogLevel): Log[LogLevel] =>
    (message, fields, hide = (text) => text) => {
      if (LEVELS.indexOf(level) < LEVELS.indexOf(logLevel)) return;
      const line = format(level, message, fields ?? {}, (text) => secrets.scrub(hide(text)));
      (sink ?? toStderr)(level, line);
    };
  return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
}
