import type { CurrencyConvertArgs, CurrencyConvertResult } from "./types.generated.ts";

const RATES = {
  CNY: { CNY: 1, USD: 0.14, EUR: 0.13 },
  USD: { CNY: 7.15, USD: 1, EUR: 0.92 },
  EUR: { CNY: 7.7, USD: 1.09, EUR: 1 },
};

export function run({ amount, from_currency, to_currency }: CurrencyConvertArgs): CurrencyConvertResult {
  const rate = RATES[from_currency][to_currency];
  // Fifteen digits drop the binary noise that would round an exact half cent down.
  const cents = Number((amount * rate * 100).toPrecision(15));
  return { result: Math.round(cents) / 100, rate };
}
