import { afterAll } from "vitest";
import { startPostgres } from "../support/postgres.ts";
import { decisionSuite } from "./decisions-suite.ts";
import { workflowSuite } from "./suite.ts";

const postgres = await startPostgres();
afterAll(() => postgres.remove());

workflowSuite(() => postgres.newDatabase());
decisionSuite(() => postgres.newDatabase());
