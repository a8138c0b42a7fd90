import type { AuthRecord } from "../access/auth-rules.ts";
import type { ClientRecord } from "../access/keyring.ts";
import type { Runner } from "../core/call/runner.ts";
import type { WebhookRecord } from "../core/call/webhook.ts";
import type { ConnectionRecord } from "../core/registry/connection.ts";
import type { Filter } from "../core/registry/filter.ts";
import type { TriggerRecord } from "../core/registry/trigger.ts";
import type { OfferedRecord, SkillFields } from "../core/values/types.ts";
import type { Finding } from "../schema/finding.ts";
import type { Sources } from "../util/sources.ts";
import type { ManifestFile } from "./manifest-file.ts";
import { Overrides } from "./overrides.ts";
import type { Problem } from "./problem.ts";
import type { HookRecord } from "./shape.ts";

/** A skill's record, and where it was written. */
export interface Definition {
  record: OfferedRecord;
  file: ManifestFile;
  pointer: string;
  root: string;
  scope?: string;
  inPackage?: boolean;
  /** The record breaks the manifest's schema or lacks its connection, so only its name can be relied on. */
  malformed?: boolean;
  /** The files whose `overrides` have changed the record, outermost first, each with the name that it knows it by. */
  overriddenIn?: { file: ManifestFile; overrides: Overrides; name: string }[];
  /** For a pack's record whose connection is named by the file that includes it. */
  locateConnection?(message: string): Problem;
  /** For a record whose source says how it runs, in place of a kind. */
  createRunner?(record: SkillFields): Runner;
}

export interface DeclaredConnection {
  name: string;
  record: ConnectionRecord;
  file: ManifestFile;
  pointer: string;
  root: string;
}

/** A manifest with everything that it includes. */
export interface Manifest {
  /** The first is the main one. */
  files: ManifestFile[];
  definitions: Definition[];
  scopes: Map<string, Filter>;
  clients: ClientRecord[];
  auth?: AuthRecord;
  connections: DeclaredConnection[];
  hooks: HookRecord[];
  webhooks: WebhookRecord[];
  triggers: TriggerRecord[];
  /** Instructions that MCP clients pass to their model. */
  instructions?: string;
  /** The main file's overrides, which also apply to the skills of sources. */
  overrides: Overrides;
  /** The override keys that match no included skill, but may match a source's. */
  overridesForSources: string[];
  /** Any of these makes the whole manifest unusable. */
  errors: Problem[];
  /** These leave the rest of it usable. */
  problems: Problem[];
  /** The entries of `include` that name only files which cannot be included. */
  unusableIncludes: string[];
  sources: Sources;
  globs: { cwd: string; pattern: string }[];
}

export const emptyManifest = (): Manifest => ({
  files: [],
  definitions: [],
  scopes: new Map(),
  clients: [],
  connections: [],
  hooks: [],
  webhooks: [],
  triggers: [],
  overrides: new Overrides(),
  overridesForSources: [],
  errors: [],
  problems: [],
  unusableIncludes: [],
  sources: new Map(),
  globs: [],
});

/** The definition with the record that a file's `overrides` have made of it. */
export function overriddenAs(
  definition: Definition,
  record: OfferedRecord,
  overrides: Overrides,
  file: ManifestFile,
): Definition {
  if (record === definition.record) return definition;
  const {
    record: { name },
    overriddenIn = [],
  } = definition;
  return { ...definition, record, overriddenIn: [{ file, overrides, name }, ...overriddenIn] };
}

/** Places a finding where the field is written: in an override, or else in the record. */
export function locate(definition: Definition, finding: Finding): Problem {
  const { record, overriddenIn = [] } = definition;
  const at = (file: ManifestFile, pointer: string) => ({ ...file.locate({ ...finding, pointer }), skill: record.name });
  for (const { file, overrides, name } of overriddenIn) {
    const pointer = overrides.sourceOf(name, record, finding.pointer);
    if (pointer) return at(file, pointer);
  }
  return at(definition.file, definition.pointer + finding.pointer);
}

export const locateInMain = ({ files: [main] }: Manifest, findings: Finding[]): Problem[] =>
  main ? findings.map((finding) => main.locate(finding)) : [];
