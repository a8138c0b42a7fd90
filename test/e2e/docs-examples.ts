import { test } from "vitest";
import { PAGES, readPage, runExamples } from "../support/docs.ts";
import { calls, says, scriptedModel, toolCall } from "../support/endpoints.ts";

// The pages that are left out have tests of their own.
const pages = PAGES.filter((page) => readPage(page).includes("```console") && !/python|tutorial|shop/.test(page));

/** The first page that a user follows, and those whose examples lean most on the version of Node. */
export const QUICK_PAGES = ["README.md", ...["handlers", "testing"].map((name) => `docs/guides/${name}.md`)];
export const OTHER_PAGES = pages.filter((page) => !QUICK_PAGES.includes(page));

export function testExamples(pages) {
  test.each(pages)("the examples of %s run", async (page) => {
    const convert = calls(toolCall("currency_convert", { amount: 200, from_currency: "USD", to_currency: "CNY" }));
    const model = await scriptedModel(({ body }) =>
      body.messages.at(-1).role === "tool" ? says("200 美元是 1430 元。") : convert,
    );
    await runExamples(page, model.env);
  });
}
