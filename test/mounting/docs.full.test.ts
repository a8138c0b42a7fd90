import { test } from "vitest";
import { runExamples } from "../support/docs.ts";

// Each of its commands starts a server through npx, which first reads every installed package.
test("the examples of docs/guides/mounting.md run", () => runExamples("docs/guides/mounting.md"));
