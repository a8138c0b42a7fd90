import type { Catalog } from "../catalog/catalog.ts";
import { isOfBuiltInPack } from "../catalog/omissions.ts";
import { isError } from "../schema/finding.ts";
import { firstFew } from "../util/text.ts";
import { visible } from "../util/visible.ts";
import { printErr, quoted, shortPath } from "./output.ts";
import type { CommonOptions } from "./session.ts";

/** Uses only what loading has found already, since a full check would slow every command down. */
function leftOut({ manifest, omitted, providers, lacksTools }: Catalog): string[] {
  const servers = providers.filter(({ list, status }) => list === "missing" && status.state !== "disabled");
  return [
    ...manifest.problems.filter(isError).map(({ file }) => shortPath(file)),
    ...manifest.unusableIncludes,
    ...servers.map(({ status }) => `the server ${status.name}`),
    ...(lacksTools ? ["some of a server's tools"] : []),
    ...omitted.filter(({ definition }) => !isOfBuiltInPack(definition)).map(({ definition }) => definition.record.name),
  ];
}

/** For the commands that end before a service would have logged its problems. */
export function reportLeftOut(catalog: Catalog, { registry }: CommonOptions): void {
  const names = [...new Set(leftOut(catalog))];
  const check = `skill-dispatcher check${registry ? ` --registry ${quoted(registry)}` : ""}`;
  if (names.length > 0) printErr(`Not loaded: ${visible(firstFew(names))}. To see why, run: ${check}`);
}
