// JSON.parse rounds an integer past 2^53, which turns one id into another. Such an integer travels as its digits.

/** Decides, for the digits of one integer past 2^53, whether they become a string. */
export type Quotes = (digits: string, offset: number) => boolean;

export const isLargeInteger = (value: unknown): value is string =>
  typeof value === "string" && /^-?[1-9]\d{15,}$/.test(value) && !Number.isSafeInteger(Number(value));

/** False for one such as 10^18, which comes out of a number with the digits that went in. */
export const wouldChange = (digits: string): boolean => String(Number(digits)) !== digits;

/** The position after the string that opens at `start`. */
function endOfString(text: string, start: number): number {
  for (let index = start + 1; index < text.length; index++) {
    if (text[index] === '"') return index + 1;
    if (text[index] === "\\") index++;
  }
  return text.length;
}

/** JSON text in which integers past 2^53 are strings. */
export function quoteLargeIntegers(text: string, quotes: Quotes = wouldChange): string {
  if (!/(?<![\d".])\d{16}/.test(text)) return text;
  const tokens = /"|-?\d[\d.eE+-]*/g;
  let quoted = "";
  let copied = 0;
  for (let token = tokens.exec(text); token; token = tokens.exec(text)) {
    const { 0: digits, index } = token;
    if (digits === '"') tokens.lastIndex = endOfString(text, index);
    else if (isLargeInteger(digits) && quotes(digits, index)) {
      quoted += `${text.slice(copied, index)}"${digits}"`;
      copied = tokens.lastIndex;
    }
  }
  return quoted + text.slice(copied);
}
