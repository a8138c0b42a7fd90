import { relative } from "node:path";
import { withoutNotes } from "../core/registry/behaviour.ts";
import type { Connected, ConnectionRecord } from "../core/registry/connection.ts";
import { httpConnectionErrors, isTemplate } from "../kinds/http/connection-errors.ts";
import { kindOf } from "../kinds/kinds.ts";
import { dialectIn, UNKNOWN_DIALECT } from "../kinds/sql/databases.ts";
import { exploringRecords } from "../kinds/sql/explore/records.ts";
import type { Finding } from "../schema/finding.ts";
import { errorAt, under } from "../schema/finding.ts";
import { envTextErrors, variablesIn } from "../templates/env-text.ts";
import { pointerTo } from "../util/json.ts";
import { didYouMean } from "../util/text.ts";
import type { DeclaredConnection, Definition, Manifest } from "./manifest.ts";
import { locate } from "./manifest.ts";
import { formatProblem, type Problem } from "./problem.ts";

/** Each string in a value, with its JSON pointer. */
function stringsIn(value: unknown, pointer = ""): [pointer: string, text: string][] {
  if (typeof value === "string") return [[pointer, value]];
  return typeof value === "object" && value !== null
    ? Object.entries(value).flatMap(([key, item]) => stringsIn(item, pointerTo(pointer, key)))
    : [];
}

const variablesAt = (record: ConnectionRecord, isWanted: (pointer: string) => boolean) =>
  stringsIn(withoutNotes(record)).flatMap(([pointer, text]) => (isWanted(pointer) ? variablesIn(text) : []));

/** The variables that hold secrets. A password inside a variable's URL is found as in any other variable. */
export const credentialsIn = (record: ConnectionRecord): string[] => [
  ...variablesAt(record, (pointer) =>
    /^\/http\/(headers\/|query\/|basic\/|login\/(query|headers|body|form)\b|oauth\/(clientSecret|password)$)/.test(
      pointer,
    ),
  ),
  ...variablesIn(/:\/\/[^:@]*:([^@]*)@/.exec(record.sql ?? "")?.[1] ?? ""),
];

const MAX_EXPLORED_NAME = 64 - "_tables".length;

function exploreErrors({ name, record: { sql, explore } }: DeclaredConnection): Finding[] {
  if (!explore) return [];
  if (sql === undefined) return [errorAt("/explore", 'Only a connection that has "sql" can be explored. Remove this.')];
  const message = `Its skills are named after this connection. Name it with up to ${MAX_EXPLORED_NAME} letters a to z, digits, "_" and "-".`;
  return /^[\w-]+$/.test(name) && name.length <= MAX_EXPLORED_NAME ? [] : [errorAt("/explore", message)];
}

/** The skills that a connection's `explore` generates. */
export function skillsOf({ name, record, file, pointer, root }: DeclaredConnection): Definition[] {
  const records = record.explore && record.sql !== undefined ? exploringRecords(name) : [];
  return records.map((skill) => ({ record: skill, file, root, pointer }));
}

function connectionErrors(record: ConnectionRecord): Finding[] {
  const { sql, http } = record;
  if ((sql === undefined) === (http === undefined))
    return [errorAt("", 'A connection has "sql" or "http". Write one of them.')];
  const findings = stringsIn(withoutNotes(record)).flatMap(([pointer, text]) =>
    isTemplate(pointer) ? [] : envTextErrors(text, pointer),
  );
  if (sql !== undefined && !sql.startsWith("{{") && !dialectIn(sql)) findings.push(errorAt("/sql", UNKNOWN_DIALECT));
  return http ? [...findings, ...httpConnectionErrors(http)] : findings;
}

function connect(definition: Definition, byName: Map<string, DeclaredConnection>, errors: Problem[]): Definition {
  const { record, root, malformed } = definition;
  const wanted = malformed ? undefined : kindOf(record)?.connection?.(record);
  if (!wanted) return definition;
  const { name, type } = wanted;
  const found = byName.get(name);
  if (!found?.record[type]) {
    const remedy =
      didYouMean(
        name,
        [...byName.keys()].filter((other) => other !== name),
      ) || ' Add it to "connections".';
    const message = `There is no ${type} connection "${name}".${remedy}`;
    const problem =
      definition.locateConnection?.(message) ?? locate(definition, errorAt(`/${type}/connection`, message));
    if (!errors.some((other) => formatProblem(other) === formatProblem(problem))) errors.push(problem);
    return { ...definition, malformed: true };
  }
  // Some APIs take a key as the user's name, with an empty password.
  const needed = variablesAt(found.record, (pointer) => pointer !== "/http/basic/password");
  const requires = { ...record.requires, env: [...new Set([...(record.requires?.env ?? []), ...needed])] };
  // `explore` is left out, so that toggling it does not invalidate the approvals of the connection's other skills.
  const { explore: _, ...settings } = withoutNotes(found.record);
  const connected: Connected = { connected: { ...settings, name, root: relative(root, found.root) } };
  return { ...definition, record: { ...record, requires, ...connected } };
}

/** Puts each connection into the records that name it, so that a change to it is a change to them. */
export function attachConnections(manifest: Manifest): void {
  const byName = new Map<string, DeclaredConnection>();
  for (const connection of manifest.connections) {
    const { name, record, file, pointer } = connection;
    const duplicate = byName.get(name);
    const findings = duplicate
      ? [errorAt("", `${duplicate.file.pathOf(duplicate.pointer)} has a connection "${name}" too. Rename one.`)]
      : [...connectionErrors(record), ...exploreErrors(connection)];
    manifest.errors.push(...under(pointer, findings).map((finding) => file.locate(finding)));
    byName.set(name, duplicate ?? connection);
  }
  manifest.definitions = manifest.definitions.map((definition) => connect(definition, byName, manifest.errors));
}
