import { execFileSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ERRORS } from "../../src/core/call/errors.ts";
import { NUMBERS } from "../../src/settings/settings.ts";
import { PAGES, readPage, SETTINGS_SOURCE } from "../support/docs.ts";
import { REPO } from "../support/project.ts";
import { QUICK_PAGES, testExamples } from "./docs-examples.ts";

testExamples(QUICK_PAGES);

test("the docs have every error code with its status, and no other", () => {
  const rows = [...readPage("docs/reference/errors.md").matchAll(/^\| `(\w+)` \| (\d+) \|/gm)].map(
    ([, code, status]) => [code, Number(status)],
  );
  expect(Object.fromEntries(rows)).toEqual(
    Object.fromEntries(Object.entries(ERRORS).map(([code, { status }]) => [code, status])),
  );
});

test("the docs have every setting, and every field of a skill", () => {
  const settings = readPage("docs/reference/settings.md");
  for (const [name, fallback] of Object.values(NUMBERS)) expect(settings).toContain(`| \`${name}\` | ${fallback} |`);
  for (const [name] of SETTINGS_SOURCE.matchAll(/\b(SKILLS|LLM)_[A-Z_]+/g)) expect(settings).toContain(name);
  const { properties } = JSON.parse(readPage("registry/skills.schema.json")).definitions.skill;
  for (const field of Object.keys(properties)) expect(readPage("docs/reference/manifest.md")).toContain(`\`${field}\``);
});

const anchorsOf = (page) =>
  [...readPage(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\d _-]/gu, "")
      .replaceAll(" ", "-"),
  );

test.each(PAGES)("the links of %s lead to a file and a heading", (page) => {
  for (const [link, file, anchor] of readPage(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)) {
    const target = file ? join(page, "..", file) : page;
    expect(existsSync(join(REPO, target)), link).toBe(true);
    if (anchor) expect(anchorsOf(target), link).toContain(anchor);
  }
});

test("the manual's index lists every page", () => {
  for (const page of PAGES.filter((name) => /^docs\/.+\//.test(name)))
    expect(readPage("docs/README.md")).toContain(`(${page.slice("docs/".length)})`);
});

test("the limits bench has a case for each documented limit", () => {
  const run = () => execFileSync(process.execPath, [join(REPO, "bench/limits/run.js"), "^no row$"]);
  expect(run).not.toThrow();
});

test("one module reads the environment", () => {
  const sources = readdirSync(join(REPO, "src"), { recursive: true }).filter((name) => /\.tsx?$/.test(name));
  expect(sources.filter((name) => readPage(`src/${name}`).includes("process.env"))).toEqual(["settings/settings.ts"]);
});
