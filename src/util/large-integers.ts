// JSON.parse rounds an integer past 2^53, which turns one id into another. Such integers are kept as strings.

/** Decides, for the digits of one integer past 2^53, whether they become a string. */
export type ShouldQuote = (digits: string, offset: number) => boolean;

export const isLargeInteger = (value: unknown): value is string =>
  typeof value === "string" && /^-?[1-9]\d{15,}$/.test(value) && !Number.isSafeInteger(Number(value));

/** The digits of a JSON number such as 1.5e3 or 15.0, if it is an integer. */
export function digitsOf(number: string): string | undefined {
  const [, sign, whole = "", fraction = "", exponent = "0"] =
    /^(-?)(\d+)(?:\.(\d+))?(?:e([+-]?\d{1,3}))?$/i.exec(number) ?? [];
  const length = whole.length + Number(exponent);
  const all = (whole + fraction).padEnd(length, "0");
  return !whole || length < 1 || /[^0]/.test(all.slice(length))
    ? undefined
    : sign + all.slice(0, length).replace(/^0+(?=.)/, "");
}

/** Whether converting to a number changes the digits. False for 10^18, for example. */
export const losesPrecision = (digits: string): boolean => digitsOf(String(Number(digits))) !== digits;

/** Whether a number with an exponent is only a double as C prints one, with up to 17 digits. */
function isPrintedDouble(number: string): boolean {
  const decimals = /^-?\d\.(\d{1,16})e/i.exec(number)?.[1];
  return decimals !== undefined && digitsOf(Number(number).toExponential(decimals.length)) === digitsOf(number);
}

/** The digits to put in a number's place, if it is to become a string. */
function quotedDigits(number: string, offset: number, shouldQuote: ShouldQuote): string | undefined {
  const digits = number.length < 16 ? undefined : digitsOf(number);
  if (!isLargeInteger(digits)) return undefined;
  const isMeantAsFloat = digits !== number && (!losesPrecision(digits) || isPrintedDouble(number));
  return !isMeantAsFloat && shouldQuote(digits, offset) ? digits : undefined;
}

/** The position after the string that opens at `start`. */
function endOfString(text: string, start: number): number {
  for (let index = start + 1; index < text.length; index++) {
    if (text[index] === '"') return index + 1;
    if (text[index] === "\\") index++;
  }
  return text.length;
}

/** JSON text in which integers past 2^53 are strings. */
export function quoteLargeIntegers(text: string, shouldQuote: ShouldQuote = losesPrecision): string {
  if (!/(?<![\d".])(\d{16}|[\d.]{17,}[eE])/.test(text)) return text;
  const tokens = /"|-?\d[\d.eE+-]*/g;
  let quoted = "";
  let copied = 0;
  for (let token = tokens.exec(text); token; token = tokens.exec(text)) {
    const { 0: written, index } = token;
    if (written === '"') tokens.lastIndex = endOfString(text, index);
    const digits = quotedDigits(written, index, shouldQuote);
    if (digits) {
      quoted += `${text.slice(copied, index)}"${digits}"`;
      copied = tokens.lastIndex;
    }
  }
  return quoted + text.slice(copied);
}
