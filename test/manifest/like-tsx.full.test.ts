import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { REPO } from "../support/project.ts";
import { cases, projectOf } from "./like-tsx-cases.ts";

const TSX = join(REPO, "node_modules/tsx/dist/cli.mjs");
const DRIVER = 'import * as m from "./main.ts"; console.log(JSON.stringify((m.run ?? m.default.run)()));';

test.each(cases)("tsx gives the expected result for code with %s", (_, files, expected) => {
  const { root } = projectOf({ ...files, "driver.mts": DRIVER });
  const stdout = execFileSync(process.execPath, [TSX, "driver.mts"], { cwd: root, encoding: "utf8" });
  expect(JSON.parse(stdout)).toEqual(expected);
});
