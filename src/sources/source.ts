import type { AccountSpec } from "../core/call/account.ts";
import type { Runner } from "../core/call/runner.ts";
import type { OfferedRecord, SkillFields } from "../core/values/types.ts";
import type { Host } from "../kinds/kind.ts";
import type { Finding } from "../schema/finding.ts";
import type { Awaitable } from "../util/async.ts";
import type { Json } from "../util/json.ts";

/** A skill that a source offers. Its record has no kind's field: the source says how it runs. */
export interface OfferedSkill {
  record: OfferedRecord;
  /** Where in the source's field it comes from. */
  pointer?: string;
  /** It exposes the same data as the other skills with its `pointer`, and `bind` cannot restrict it. */
  isUnfiltered?: boolean;
  /** Is called only when the record is new or has changed, and gets it with its overrides. */
  createRunner(record: SkillFields): Runner;
}

/** A server that a source gets skills from. */
export interface Provider {
  /** What `/status` shows. */
  status: { name: string; state: string; tools: number };
  /** How its skills' names begin. */
  prefix: string;
  /** Whether its skills are known. While they are "awaited", which is for a limited time, calls wait for them. */
  list: "known" | "awaited" | "missing";
  /** It has listed a tool that cannot be offered. */
  lacksTools?: boolean;
  /** Pointers start at the source's field. */
  findings: Finding[];
  /** The files that the server runs, which the file skills must not write. */
  files: string[];
  /** The account that it is used with. */
  account?: AccountSpec;
  /** Tries the server now. Absent where there is nothing to try. */
  ping?(): Promise<{ state: string; findings: Finding[] }>;
}

/** Skills that come from somewhere else than the manifest's own records. */
export interface Source {
  /** Lists the skills for its field of the main manifest. If this throws, the previous list stays in use. */
  list(setting: Json): Awaitable<OfferedSkill[]>;
  /** As they were at the latest `list`. */
  providers?(): Provider[];
  /** Called at shutdown, or once its field is removed and its skills' last calls have ended. */
  close?(): Awaitable<void>;
}

export interface SourceModule {
  /** A source calls `changed` to be listed again without a reload. */
  open(host: Host, changed: () => void): Source;
  /** How the names of its skills begin, if that is known before they are listed. */
  prefixesOf?(setting: Json): string[];
}
