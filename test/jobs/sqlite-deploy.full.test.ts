import { sqliteDatabase } from "../support/sqlite.ts";
import { deploySuite } from "./deploy-suite.ts";

deploySuite(sqliteDatabase);
