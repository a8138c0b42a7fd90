import { expect, test } from "vitest";
import { serveStarter } from "../support/project.ts";

test("currency_convert follows its table, to two decimals", async () => {
  const { call } = await serveStarter();
  const table = [
    [100, "CNY", "USD", 14, 0.14],
    [200, "USD", "CNY", 1430, 7.15],
    [100, "CNY", "EUR", 13, 0.13],
    [1, "EUR", "CNY", 7.7, 7.7],
    [10, "USD", "EUR", 9.2, 0.92],
    [10, "EUR", "USD", 10.9, 1.09],
    [1.005, "EUR", "EUR", 1.01, 1],
    [0, "USD", "CNY", 0, 7.15],
  ];
  for (const [amount, from_currency, to_currency, result, rate] of table) {
    expect((await call("currency_convert", { amount, from_currency, to_currency })).result).toEqual({ result, rate });
  }
  expect(
    (await call("currency_convert", { amount: -5, from_currency: "CNY", to_currency: "USD" })).error,
  ).toMatchObject({
    code: "INVALID_ARGS",
    details: [{ path: "/amount", message: "expected a number >= 0, got -5" }],
  });
});

test("text_stats counts as Python does", async () => {
  const { call } = await serveStarter();
  const table = [
    ["hello agent skills\nsecond line", 30, 5, 2],
    ["😀 你好\u3000世界", 7, 3, 1],
    ["a\r\nb\n", 5, 2, 2],
    ["\n", 1, 0, 1],
    ["a\x1cb\x1fc\ufeffd\u2028", 8, 3, 2],
    [" ", 1, 0, 1],
  ];
  for (const [text, chars, words, lines] of table)
    expect((await call("text_stats", { text })).result).toEqual({ chars, words, lines });
  expect((await call("text_stats", { text: "" })).error.code).toBe("INVALID_ARGS");
});

test("calculator does arithmetic and nothing else", async () => {
  const { call } = await serveStarter();
  for (const [expression, result] of [
    ["0.1 + 0.2", 0.3],
    ["2 ** 10", 1024],
    ["（１＋２）×4÷6", 2],
    ["5! + sqrt(16)", 124],
    ["cos(pi)", -1],
  ]) {
    expect((await call("calculator", { expression })).result).toEqual({ result });
  }
  for (const expression of [
    "1/0",
    "process.exit()",
    "f(x) = f(x); f(1)",
    "constructor",
    "2 +",
    "99999999999!",
    "(".repeat(2000),
  ]) {
    expect((await call("calculator", { expression })).error.code, expression).toBe("SKILL_ERROR");
  }
});

test("current_time gives the same instant in any zone", async () => {
  const { call } = await serveStarter();
  for (const [timezone, offset] of [
    ["Asia/Shanghai", "+08:00"],
    ["UTC", "+00:00"],
    ["Asia/Kathmandu", "+05:45"],
  ]) {
    const { result } = await call("current_time", { timezone });
    expect(result.iso.slice(-6)).toBe(offset);
    expect(Date.parse(result.iso) / 1000).toBe(result.unix);
  }
  expect((await call("current_time")).ok).toBe(true);
  expect((await call("current_time", { timezone: "Mars/Base" })).error.code).toBe("SKILL_ERROR");
});
