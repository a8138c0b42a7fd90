import { execFile } from "node:child_process";
import { mkdtempSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll } from "vitest";

export const run = promisify(execFile);

/** The path of an interpreter that has these packages, for the tests of one file. */
export function pythonWith(...packages) {
  const venv = mkdtempSync(join(tmpdir(), "skills-venv-"));
  const python = join(venv, "bin/python");
  beforeAll(async () => {
    await run("python3", ["-m", "venv", venv]);
    await run(python, ["-m", "pip", "install", "--quiet", ...packages]);
  }, 600_000);
  afterAll(() => rm(venv, { recursive: true }), 600_000);
  return python;
}
