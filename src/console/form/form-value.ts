// A form's value. It is JSON, except that typed numbers and JSON text are kept as text, and lose no digit.

import { parse } from "lossless-json";

/** A number as JSON writes it, from what people type: with full-width digits, a plus, or no zero before the point. */
function numberIn(typed: string): string {
  const narrow = typed.replace(/[！-～]/g, (char) => char.normalize("NFKC"));
  const text = narrow.trim().replace("。", ".").replace("−", "-");
  const [, sign, whole, fraction, exponent = ""] = /^(?:\+|(-))?(\d*)\.?(\d*)([eE][+-]?\d+)?$/.exec(text) ?? [];
  if (!whole && !fraction) return "";
  return `${sign ?? ""}${whole?.replace(/^0+/, "") || "0"}${fraction && `.${fraction}`}${exponent}`;
}

export class RawInput {
  constructor(
    /** A `choice` is one that has yet to be made. */
    readonly as: "number" | "json" | "choice",
    readonly text: string,
  ) {}

  /** What is sent for it. */
  get json(): string {
    return (this.as === "number" && numberIn(this.text)) || this.text.trim();
  }

  get isValid(): boolean {
    return this.as === "number" ? numberIn(this.text) !== "" : readValue(this.text) !== undefined;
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
  if (value instanceof RawInput) return value.json;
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

/** A copy with `change` applied to each member or item. Returning undefined removes it. */
export function mapParts(
  value: FormValue,
  change: (name: string, part: FormValue) => FormValue | undefined,
): FormValue {
  if (!Array.isArray(value) && !isFormObject(value)) return value;
  const entries = Object.entries(value)
    .map(([name, part]) => [name, change(name, part)] as const)
    .filter((entry): entry is [string, FormValue] => entry[1] !== undefined);
  return Array.isArray(value) ? entries.map(([, part]) => part) : Object.fromEntries(entries);
}

/** Without what is half typed. */
export const completePart = (value: FormValue): FormValue =>
  mapParts(value, (_, part) => (part instanceof RawInput && !part.isValid ? undefined : completePart(part)));
