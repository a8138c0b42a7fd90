import type { Runner } from "../core/runner.ts";
import type { SkillFields } from "../core/types.ts";
import type { Host } from "../kinds/kind.ts";
import type { Awaitable } from "../util/async.ts";
import type { Json } from "../util/json.ts";

/** A skill that a source offers. Its record has no kind's field: the source says how it runs. */
export interface OfferedSkill {
  record: SkillFields;
  /** Is called only when the record is new or has changed. */
  createRunner(): Runner;
}

/** Skills that come from somewhere else than the manifest's own records. */
export interface Source {
  /** For the value of its field in the main manifest. If this throws, the last good list goes on serving. */
  list(setting: Json): Awaitable<OfferedSkill[]>;
  /** Comes once its field is gone and its skills' last calls have ended, and at shutdown. */
  close?(): Awaitable<void>;
}

export interface SourceModule {
  /** A source calls `changed` to be listed again without a reload. */
  open(host: Host, changed: () => void): Source;
}
