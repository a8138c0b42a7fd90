import { existsSync, mkdirSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { Secrets } from "../core/values/secrets.ts";
import { secretsIn } from "../settings/secrets-in-env.ts";
import { readSettings, type Settings } from "../settings/settings.ts";
import { backUp, setAside } from "../store/sqlite-file.ts";
import { createLog } from "../telemetry/service-log.ts";
import { SetupError } from "../util/setup-error.ts";
import { isFile } from "../util/sources.ts";
import { causeOf, messageOf } from "../util/text.ts";
import { printErr, shortPath } from "./output.ts";
import type { CommonOptions } from "./session.ts";

function requireFile({ databaseFile }: Settings): string {
  if (isFile(databaseFile)) return databaseFile;
  throw new SetupError(`There is no SQLite database at ${databaseFile}. Check --registry and SKILLS_DATA_DIR.`);
}

export function backUpState(path: string, options: CommonOptions): number {
  const settings = readSettings(options);
  if (settings.databaseUrl) throw new SetupError("The state is in PostgreSQL. Back it up with pg_dump.");
  const file = requireFile(settings);
  if (existsSync(path)) throw new SetupError(`${path} exists already. Name a new file.`);
  mkdirSync(dirname(resolve(path)), { recursive: true });
  try {
    backUp(file, resolve(path));
  } catch (error) {
    throw new SetupError(`No backup was made: ${messageOf(error)}`);
  }
  printErr(`Wrote ${path}.`);
  return 0;
}

export async function moveState(options: CommonOptions): Promise<number> {
  const settings = readSettings(options);
  const file = requireFile(settings);
  if (!settings.databaseUrl) throw new SetupError("Set SKILLS_DATABASE_URL to the PostgreSQL database to move to.");
  const secrets = new Secrets([]);
  secrets.add(secretsIn(settings.env));
  const { copyToPostgres } = await import("../store/move-state.ts");
  const moved = await copyToPostgres(settings, settings.databaseUrl, createLog(settings, secrets)).catch((error) => {
    const cause = secrets.scrub(causeOf(error));
    throw new SetupError(`The move failed, and can be tried again: ${cause}`);
  });
  for (const { what, copied, skipped } of moved.filter((table) => table.copied + table.skipped > 0))
    printErr(`${what}: ${copied} moved${skipped > 0 ? `, ${skipped} skipped as PostgreSQL has its own` : ""}`);
  const kept = `${file}.moved-${Date.now()}`;
  setAside(file, kept);
  printErr(`The SQLite file is now ${shortPath(kept)}. Delete it once you have checked the service.`);
  return 0;
}
