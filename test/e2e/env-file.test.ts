import { expect, test } from "vitest";
import { EnvFile } from "../../src/settings/env-file.ts";
import { project } from "../support/project.ts";

function read(content) {
  const env = {};
  new EnvFile(project([], { ".env": content }).path(".env"), env);
  return env;
}

const CLEAN = 'CITY=北京\n# 说明：a=b\nexport KEY = k\nPROMPT="一\nx＝1\n好"\n';

test.each([
  ["nothing unusual", CLEAN],
  ["a byte-order mark", `\ufeff${CLEAN}`],
  ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
])("a .env with %s is read whole", (_, content) => {
  expect(read(content)).toEqual({ CITY: "北京", KEY: "k", PROMPT: "一\nx＝1\n好" });
});

test("a .env in UTF-16 is refused", () => {
  expect(() => read(Buffer.from(`\ufeff${CLEAN}`, "utf16le"))).toThrow("is not UTF-8");
});

test("a full-width equals sign is named, and its value is not", () => {
  expect(() => read("A=1\nKEY＝hunter2\n")).toThrow(/^KEY in .*\.env is followed by a full-width "＝"\. Write "="\.$/);
});
