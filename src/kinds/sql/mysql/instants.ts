// MySQL rejects a time that ends in Z, and MariaDB drops an offset, so the server converts each to its own zone first.

import type mysql from "mysql2/promise";
import { ZONED_TIME } from "../declared-types.ts";
import { SqlError } from "../driver.ts";

const AS_TIME = "cast(? as datetime(6))";
const CONVERTED = `select convert_tz(${AS_TIME}, '+00:00', @@session.time_zone)`;
const SHIFTED = `select timestampadd(second, timestampdiff(second, utc_timestamp(), now()), ${AS_TIME})`;

/** Converts an instant to the session's time zone, which `now()` and `timestamp` columns use. */
export async function inSessionZone(connection: mysql.Connection, text: string): Promise<string> {
  const [, day, time, fraction = "", hours = "", minutes = "00"] = ZONED_TIME.exec(text) ?? [];
  const instant = new Date(`${day}T${time}${/z/i.test(hours) ? "Z" : `${hours}:${minutes}`}`);
  const year = instant.getUTCFullYear();
  const utc = year >= 0 && year <= 9999 ? instant.toISOString().slice(0, 19).replace("T", " ") : null;
  // Outside these years convert_tz() changes nothing, so the zone's present offset has to do.
  const [rows] = await connection.execute(year > 1970 && year < 2038 ? CONVERTED : SHIFTED, [utc]);
  const [[local]] = rows as [[string | null]];
  if (local === null) throw new SqlError(`It has no such time as ${text}`, { kind: "values" });
  return local.slice(0, 19) + fraction.slice(0, 7);
}
