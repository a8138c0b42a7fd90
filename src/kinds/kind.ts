import type { AccountTokens } from "../core/call/account.ts";
import type { Runner } from "../core/call/runner.ts";
import type { ConnectionRecord } from "../core/registry/connection.ts";
import type { Secrets } from "../core/values/secrets.ts";
import type { Log, SkillFields } from "../core/values/types.ts";
import type { Modules } from "../modules/modules.ts";
import type { Network } from "../net/network.ts";
import type { Settings } from "../settings/settings.ts";
import type { HeldCalls } from "./asking/held-calls.ts";
import type { TestDoubles } from "./test-doubles.ts";

/** What kinds are given by the service around them. */
export interface Host {
  settings: Settings;
  log: Log;
  secrets: Secrets;
  modules: Modules;
  network: Network;
  accountTokens: AccountTokens;
  heldCalls: HeldCalls;
  testDoubles?: TestDoubles;
  /** Call it when a runner has come to depend on more files. */
  onSourcesAdded(): void;
}

/** A skill that a record names, and where in the record. */
export interface SkillReference {
  reference: string;
  pointer: string;
  /** The names of the arguments that it sends, where it writes them out. */
  argumentNames?: { name: string; pointer: string }[];
  /** It sends those, and no others. */
  hasAllArguments?: boolean;
  /** Where it asks for the call to be tried again, if it does. */
  retryPointer?: string;
  isUndo?: boolean;
}

/** The files that determine what a skill runs, and the folders that may hold its code. */
export interface CodePaths {
  files: string[];
  folders: string[];
}

/**
 * One way in which a record can say how it runs. `Fields` are the record's fields that belong to it, which the
 * `schema.json` in its folder describes.
 */
export interface Kind<Fields = object> {
  /** Called once per service, so that its skills can share resources. Returns the factory for each record's runner. */
  open(host: Host): (record: SkillFields & Fields, root: string) => Runner;
  /** For the fields that a record leaves out. */
  defaults?: Partial<SkillFields>;
  /** The skills that a record calls by itself. They are granted to it, as those in `uses` are. */
  references?(record: Fields): SkillReference[];
  /** Its fields, with `rename` applied to each skill that they name. */
  withRenamed?(record: Fields, rename: (reference: string) => string): Partial<Fields>;
  /** The connection that a record names. The runner then finds it in the record, as `connected`. */
  connection?(record: Fields): { name: string; type: keyof ConnectionRecord } | undefined;
  /** For the file skills, which must not write there. */
  files?(record: Fields, root: string): CodePaths;
}
