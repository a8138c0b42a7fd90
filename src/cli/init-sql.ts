import { appendFileSync, existsSync } from "node:fs";
import { join, parse, resolve } from "node:path";
import { databaseAt, dialectIn, sqlitePathIn } from "../kinds/sql/databases.ts";
import { splitUrl } from "../net/databases/database-url.ts";
import type { Env } from "../settings/env.ts";
import { EnvFile } from "../settings/env-file.ts";
import { packagePath } from "../util/package.ts";
import { SetupError } from "../util/setup-error.ts";
import { isFile } from "../util/sources.ts";
import { plural } from "../util/text.ts";
import { readTextFile } from "../util/text-file.ts";
import { commandIn, MANIFEST, requireNoProject, writeProject } from "./init.ts";
import { printErr, shortPath } from "./output.ts";
import { withSession } from "./session.ts";

/** The URL as the project will hold it, and what its database is called. Throws for one that cannot be used. */
function readUrl(typed: string): { url: string; database: string } {
  databaseAt(typed, ".", {});
  if (dialectIn(typed) !== "sqlite") return { url: typed, database: splitUrl(typed).database ?? "" };
  // The path is relative to the current folder, but the project would resolve it from its own root.
  const file = resolve(sqlitePathIn(typed));
  if (!isFile(file)) throw new SetupError(`There is no SQLite file ${shortPath(file)}. Correct the path.`);
  return { url: `sqlite:${file}`, database: parse(file).name };
}

const nameFor = (database: string) =>
  /^[a-z][\w-]{0,39}$/i.test(database) ? database.toLowerCase().replaceAll("-", "_") : "db";

const manifestFor = (name: string, variable: string) => `{
  "$schema": "./skills.schema.json",
  "version": "1.0",
  "connections": {
    "${name}": { "sql": "{{env.${variable}}}", "explore": true }
  },
  "skills": []
}
`;

/** Gives the line that sets the variable, or nothing if the file sets it so already. */
function envLine(path: string, variable: string, url: string): string {
  const env: Env = {};
  new EnvFile(path, env);
  if (env[variable] === url) return "";
  if (env[variable] !== undefined)
    throw new SetupError(`${shortPath(path)} sets ${variable} already. Remove that line, or name another folder.`);
  const quote = ["'", "`"].find((mark) => !url.includes(mark));
  if (!quote || /[\r\n]/.test(url))
    throw new SetupError("The URL has a line break, or quotes of two kinds. Encode them, as in %27.");
  return `${existsSync(path) ? "\n" : ""}${variable}=${quote}${url}${quote}\n`;
}

/** Starts a project that explores a database, and tries it. */
export async function initSql(typed: string, folder = "."): Promise<number> {
  requireNoProject(folder);
  const { url, database } = readUrl(typed.trim());
  const name = nameFor(database);
  // That name is for the service's own state.
  const variable = name === "skills" ? "EXPLORED_DATABASE_URL" : `${name.toUpperCase()}_DATABASE_URL`;
  const [envFile, registry] = [join(folder, ".env"), resolve(folder, MANIFEST)];
  const line = envLine(envFile, variable, url);
  writeProject(folder, [[MANIFEST, manifestFor(name, variable)]]);
  printErr(`${existsSync(envFile) ? "updated" : "created"} ${shortPath(envFile)}`);
  appendFileSync(envFile, line, { mode: 0o600 });
  if (!/^\/?\.env\*?\s*$/m.test(readTextFile(join(folder, ".gitignore"))))
    appendFileSync(join(folder, ".gitignore"), "\n.env\n");

  return withSession({ registry }, async ({ service, skills }) => {
    if (service.settings.env[variable] !== url)
      throw new SetupError(`${variable} is set to another URL in your environment, which wins over .env. Unset it.`);
    const outcome = await skills.call<{ database: string; tableCount: number }>(`${name}_tables`);
    if (!outcome.ok) {
      printErr(
        `\n${outcome.error.message}\n\nThe URL is in ${shortPath(envFile)}. Edit it there, and try it with: ${commandIn(folder, "check --connect")}`,
      );
      return 1;
    }
    const { database: product, tableCount } = outcome.result;
    const server = { command: process.execPath, args: [packagePath("dist/cli.js"), "mcp", "--registry", registry] };
    printErr(`\n${name}_tables and ${name}_query can read ${plural(tableCount, "table")} of ${product}.`);
    printErr(`\nGive an MCP client this:\n${JSON.stringify({ mcpServers: { [name]: server } })}`);
    printErr(`\nOr, for HTTP and the console: ${commandIn(folder, "serve")}`);
    return 0;
  });
}
