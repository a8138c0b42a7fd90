import { join } from "node:path";
import { expect, test } from "vitest";
import { readPage } from "../support/docs.ts";

test("a start imports no package that only a feature needs", () => {
  const imported = new Set(["./cli.js"]);
  for (const file of imported) {
    const imports = file.startsWith("./")
      ? readPage(join("dist", file)).matchAll(/^(?:import|\}).*?"([^"]+)";$/gm)
      : [];
    for (const [, specifier] of imports) imported.add(specifier);
  }
  expect([...imported].filter((name) => !/^(\.\/|node:)/.test(name)).sort()).toEqual([
    "commander",
    "fastest-levenshtein",
  ]);
});
