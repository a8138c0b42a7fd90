import { parse } from "node:path";
import { locationOf, readDocument } from "../importers/openapi/document.ts";
import { type ImportOptions, importOperations, isUrlOrVariable } from "../importers/openapi/import.ts";
import type { HttpRecord } from "../importers/openapi/names.ts";
import { Network } from "../net/network.ts";
import { readSettings } from "../settings/settings.ts";
import { variablesIn } from "../templates/env-text.ts";
import { SetupError } from "../util/setup-error.ts";
import { earlierSkills, type ImportTarget, writeImported } from "./imported-manifest.ts";
import { printErr, UsageError } from "./output.ts";

type Options = Omit<ImportOptions, "location" | "connectionName" | "earlier"> & ImportTarget;

export async function importOpenApi(source: string, options: Options): Promise<number> {
  if (!options.perUser && (options.issuer ?? options.scope) !== undefined)
    throw new UsageError("--issuer and --scope need --per-user.");
  if (options.issuer !== undefined && !isUrlOrVariable(options.issuer))
    throw new UsageError("--issuer is not a URL. Start it with https://.");
  const earlier = earlierSkills<HttpRecord>(options, ["http", "url"]);
  const { connections, skills, skipped } = importOperations(
    await readDocument(source, new Network(readSettings({}).env)),
    {
      ...options,
      location: locationOf(source),
      connectionName: parse(options.out).name,
      earlier,
    },
  );
  for (const reason of skipped) printErr(`Skipped ${reason}.`);
  if (skills.length === 0) throw new SetupError(`${source} has no operation that can be imported.`);
  writeImported(options, earlier, { connections, skills });
  const variables = new Set([
    ...variablesIn(JSON.stringify(connections)),
    ...skills.flatMap(({ requires }) => requires?.env ?? []),
  ]);
  if (variables.size > 0)
    printErr(`Set ${[...variables].join(", ")} in .env. A skill is left out until its variables are set.`);
  const apis = Object.values(connections).map(({ http }) => http);
  if (apis.some((api) => api?.oauth?.perUser))
    printErr("Register an application at the provider, with the console's address as its redirect URI.");
  if (apis.some((api) => api?.personalToken))
    printErr(
      "The document has no authorization-code flow, so each user pastes a token. For OAuth, pass --issuer <url>.",
    );
  return 0;
}
