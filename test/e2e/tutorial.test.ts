import { expect, test } from "vitest";
import { blocksOf, readPage } from "../support/docs.ts";

const TUTORIAL = readPage("docs/start/tutorial.md");

test("the example project has the files that the tutorial ends with", () => {
  const files = new Map(blocksOf(TUTORIAL).flatMap(({ path, body }) => (path ? [[path, body]] : [])));
  expect(files.size).toBe(7);
  for (const [path, body] of files) expect(readPage(`examples/shop/${path}`), path).toBe(body);
});

test("the Chinese tutorial has the same files and commands", () => {
  expect(blocksOf(readPage("docs/start/tutorial.zh-CN.md"))).toEqual(blocksOf(TUTORIAL));
});
