import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { t } from "../language.ts";
import type { ControlProps } from "./control-props.ts";

interface Picker {
  /** Without `max` a year takes six digits, and without `step` a value with seconds is refused. */
  attributes: object;
  /** What is sent has more than what is picked. */
  addsZone?: boolean;
  /** What the picker shows for a value. Undefined if it cannot show it. */
  read(text: string): string | undefined;
  write(picked: string): string;
}

const DAY = /^\d{4}-\d\d-\d\d$/;
const INSTANT = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/;

const isDay = (text: string) => DAY.test(text) && new Date(text).toJSON()?.startsWith(text) === true;

function offsetAt(date: Date): string {
  const minutes = -date.getTimezoneOffset();
  return `${minutes < 0 ? "-" : "+"}${new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16)}`;
}

function localTime(text: string): string | undefined {
  const date = new Date(text);
  if (!INSTANT.test(text) || !isDay(text.slice(0, 10)) || Number.isNaN(date.getTime())) return undefined;
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

const DAY_PICKER: Picker = {
  attributes: { type: "date", max: "9999-12-31" },
  read: (text) => (isDay(text) ? text : undefined),
  write: (picked) => picked,
};

const instantPicker = (write: Picker["write"]): Picker => ({
  attributes: { type: "datetime-local", max: "9999-12-31T23:59", step: "any" },
  addsZone: true,
  read: localTime,
  write,
});

/** In order of preference. A `pattern` may allow only UTC, as zod's does. */
const PICKERS = new Map<unknown, Picker[]>([
  ["date", [DAY_PICKER]],
  [
    "date-time",
    [
      instantPicker((picked) => `${picked}:00`.slice(0, 19) + offsetAt(new Date(picked))),
      instantPicker((picked) => `${new Date(picked).toISOString().slice(0, 19)}Z`),
      instantPicker((picked) => new Date(picked).toISOString()),
    ],
  ],
]);

function suits({ read, write }: Picker, pattern: unknown): boolean {
  const now = new Date().toISOString();
  const sample = write(read(now) ?? now.slice(0, 10));
  return typeof pattern !== "string" || new RegExp(pattern).test(sample);
}

/** A text that is no date stays in a text box, where it can be read and corrected. */
export function pickerFor({ shape: { schema }, value, isSecret }: ControlProps): Picker | undefined {
  const picker = isSecret ? undefined : PICKERS.get(schema.format)?.find((each) => suits(each, schema.pattern));
  return !value || picker?.read(`${value}`) ? picker : undefined;
}

export function DateControl({ picker, value, isItem, attributes, onChange }: ControlProps & { picker: Picker }) {
  const input = useRef<HTMLInputElement>(null);
  const [written, setWritten] = useState<string>();
  const text = typeof value === "string" ? value : "";
  // Setting what the person has just typed would put the cursor back at the start.
  useLayoutEffect(() => {
    if (input.current && text !== written) input.current.value = picker.read(text) ?? "";
  }, [text]);
  function change({ currentTarget: { value: picked } }: { currentTarget: HTMLInputElement }) {
    const next = picked && picker.write(picked);
    setWritten(next);
    onChange(next || (isItem ? "" : undefined));
  }
  return (
    <>
      <input {...attributes} {...picker.attributes} ref={input} onInput={change} />
      {text && picker.addsZone && <p class="hint">{t("Sent as {value}", { value: text })}</p>}
    </>
  );
}
