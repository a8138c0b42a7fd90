import { readFileSync } from "node:fs";
import { releasedSuite } from "./suite.ts";

releasedSuite("sqlite", ({ write, path }) => write(".data/state.db", readFileSync(path("state.db"))));
