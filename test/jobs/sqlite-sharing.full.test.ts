import { sqliteDatabase } from "../support/sqlite.ts";
import { sharingSuite } from "./sharing-suite.ts";

sharingSuite(sqliteDatabase);
