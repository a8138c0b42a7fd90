import { afterAll } from "vitest";
import { startPostgres } from "../support/postgres.ts";
import { feedbackSuite } from "./feedback-suite.ts";

const postgres = await startPostgres();
afterAll(() => postgres.remove());

feedbackSuite(() => postgres.newDatabase());
