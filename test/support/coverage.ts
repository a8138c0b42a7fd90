import { takeCoverage } from "node:v8";
import { afterAll } from "vitest";

// Vitest kills its workers, which would lose their counts. Without `npm run coverage` this does nothing.
afterAll(() => takeCoverage());
