import { OTHER_PAGES, testExamples } from "./docs-examples.ts";

testExamples(OTHER_PAGES);
