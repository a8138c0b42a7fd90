import { test } from "vitest";
import { expectToFailAlone } from "./code-shop.ts";

// Each computes until its limit.
test.each([
  ["an endless loop", "for (;;) try { for (;;); } catch {}", /computed for more/],
  ["endless promises", "for (;;) await null;", /computed for more/],
  ["a slow pattern", "return /(a+)+b/.test('a'.repeat(99));", /computed for more/],
  ["a flood of logs", "const text = 'x'.repeat(1e7); for (;;) console.log(text);", /sent more than/],
])("%s fails only that call", expectToFailAlone);
