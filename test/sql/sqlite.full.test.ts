import { database } from "./on-sqlite.ts";
import { limitsSuite } from "./suite.ts";

limitsSuite(database);
