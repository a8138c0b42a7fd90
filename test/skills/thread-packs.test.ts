import { threadPackSuite } from "./thread-packs-suite.ts";

threadPackSuite(async () => ({}));
