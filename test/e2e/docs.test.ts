import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ERRORS } from "../../src/core/errors.ts";
import { NUMBERS } from "../../src/settings/settings.ts";
import { PAGES, readPage, runExamples, SETTINGS_SOURCE } from "../support/docs.ts";
import { calls, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { REPO } from "../support/project.ts";

const hasExamples = (page) => readPage(page).includes("```console") && !page.includes("python");

test.each(PAGES.filter(hasExamples))(
  "the examples of %s run",
  async (page) => {
    const convert = calls(toolCall("currency_convert", { amount: 200, from_currency: "USD", to_currency: "CNY" }));
    const model = await scriptedModel(({ body }) =>
      body.messages.at(-1).role === "tool" ? says("200 美元是 1430 元。") : convert,
    );
    await runExamples(page, model.env);
  },
  60_000,
);

test("the docs have every error code with its status, and no other", () => {
  const rows = [...readPage("docs/errors.md").matchAll(/^\| `(\w+)` \| (\d+) \|/gm)].map(([, code, status]) => [
    code,
    Number(status),
  ]);
  expect(Object.fromEntries(rows)).toEqual(
    Object.fromEntries(Object.entries(ERRORS).map(([code, { status }]) => [code, status])),
  );
});

test("the docs have every setting, and every field of a skill", () => {
  const settings = readPage("docs/settings.md");
  for (const [name, fallback] of Object.values(NUMBERS)) expect(settings).toContain(`| \`${name}\` | ${fallback} |`);
  for (const [name] of SETTINGS_SOURCE.matchAll(/\b(SKILLS|LLM)_[A-Z_]+/g)) expect(settings).toContain(name);
  const { properties } = JSON.parse(readPage("registry/skills.schema.json")).definitions.skill;
  for (const field of Object.keys(properties)) expect(readPage("docs/manifest.md")).toContain(`\`${field}\``);
});

test("links lead somewhere, and the README lists every page", () => {
  for (const page of PAGES) {
    for (const [, target] of readPage(page).matchAll(/\]\((?!https?:|#)([^)#]+)/g))
      readFileSync(join(REPO, page, "..", target));
  }
  for (const name of readdirSync(join(REPO, "docs")).filter((name) => name.endsWith(".md")))
    expect(readPage("README.md")).toContain(`(docs/${name})`);
});

test("one module reads the environment", () => {
  const sources = readdirSync(join(REPO, "src"), { recursive: true }).filter((name) => /\.tsx?$/.test(name));
  expect(sources.filter((name) => readPage(`src/${name}`).includes("process.env"))).toEqual(["settings/settings.ts"]);
});
