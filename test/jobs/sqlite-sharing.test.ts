import { sqliteDatabase } from "../support/sqlite.ts";
import { deploySuite } from "./deploy-suite.ts";
import { sharingSuite } from "./sharing-suite.ts";

deploySuite(sqliteDatabase);
sharingSuite(sqliteDatabase);
