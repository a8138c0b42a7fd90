// A form's value. It is JSON, except that typed numbers and JSON text are kept and sent verbatim.

import { parse } from "lossless-json";

export class RawInput {
  constructor(
    readonly as: "number" | "json",
    readonly text: string,
  ) {}

  get isValid(): boolean {
    return this.as === "number"
      ? /^\s*-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?\s*$/.test(this.text)
      : readValue(this.text) !== undefined;
  }
}

export type FormObject = { [name: string]: FormValue };
export type FormValue = null | boolean | string | RawInput | FormValue[] | FormObject;

export const isFormObject = (value: unknown): value is FormObject =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof RawInput);

/** Undefined for text that is not JSON. */
export function readValue(text: string): FormValue | undefined {
  try {
    return parse(text, null, (digits) => new RawInput("number", digits)) as FormValue;
  } catch {
    return undefined;
  }
}

export const fromJson = (value: unknown): FormValue => readValue(JSON.stringify(value)) ?? null;

/** With an `indent`, on several lines. */
export function writeValue(value: FormValue, indent?: string): string {
  if (value instanceof RawInput) return value.text.trim();
  if (!Array.isArray(value) && !isFormObject(value)) return JSON.stringify(value);
  const inner = indent === undefined ? undefined : `${indent}  `;
  const [open, close, colon] = [...(Array.isArray(value) ? "[]" : "{}"), inner ? ": " : ":"];
  const items = Object.entries(value).map(
    ([name, item]) => (Array.isArray(value) ? "" : JSON.stringify(name) + colon) + writeValue(item, inner),
  );
  return inner && items.length > 0
    ? `${open}\n${inner}${items.join(`,\n${inner}`)}\n${indent}${close}`
    : `${open}${items.join()}${close}`;
}

export const isComplete = (value: FormValue): boolean =>
  value instanceof RawInput
    ? value.isValid
    : typeof value !== "object" || value === null || Object.values(value).every(isComplete);

/** A copy with `change` applied to each member, innermost first. Returning undefined removes the member. */
export function mapMembers(
  value: FormValue,
  change: (name: string, item: FormValue) => FormValue | undefined,
): FormValue {
  if (value instanceof RawInput)
    return value.as === "json" && value.isValid ? mapMembers(readValue(value.text) ?? null, change) : value;
  if (!Array.isArray(value) && !isFormObject(value)) return value;
  const entries = Object.entries(value)
    .map(([name, item]) => [name, change(name, mapMembers(item, change))] as const)
    .filter((entry): entry is [string, FormValue] => entry[1] !== undefined);
  return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}
