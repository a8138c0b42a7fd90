import { mySqlSuite } from "./on-mysql.ts";

await mySqlSuite("MySQL");
