import { decisionSuite } from "./decisions-suite.ts";

decisionSuite(async () => ({}));
