import { execFileSync } from "node:child_process";
import { afterAll } from "vitest";
import { startPostgres } from "../support/postgres.ts";
import { releasedSuite } from "./suite.ts";

const postgres = await startPostgres();
afterAll(() => postgres.remove());

releasedSuite("postgres", async ({ path }) => {
  const env = await postgres.newDatabase();
  execFileSync(`${postgres.bin}psql`, ["-v", "ON_ERROR_STOP=1", "-f", path("postgres.sql"), env.SKILLS_DATABASE_URL]);
  return env;
});
