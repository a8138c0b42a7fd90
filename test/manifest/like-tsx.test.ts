import { expect, test } from "vitest";
import { cli } from "../support/project.ts";
import { cases, projectOf } from "./like-tsx-cases.ts";

test.each(cases)("code with %s gives what it gives under tsx", async (_, files, expected) => {
  const { stdout, stderr } = await cli(["call", "main"], { cwd: projectOf(files).root });
  expect(JSON.parse(stdout).result, stderr).toEqual(expected);
});
