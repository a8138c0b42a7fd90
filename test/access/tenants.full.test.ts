import { afterAll } from "vitest";
import { startPostgres } from "../support/postgres.ts";
import { tenantsSuite } from "./tenants-suite.ts";

const postgres = await startPostgres();
afterAll(() => postgres.remove());

tenantsSuite(() => postgres.newDatabase());
