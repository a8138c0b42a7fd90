import type { Runner } from "../core/call/runner.ts";
import type { SkillFields } from "../core/values/types.ts";
import type { Host, Kind, SkillReference } from "./kind.ts";
import * as table from "./table.ts";

const KINDS = new Map(Object.entries(table) as [string, Kind][]);

export const KIND_FIELDS = [...KINDS.keys()];

/** A manifest record has one kind field. The last one wins, because a skill file's record has its `entry` appended. */
export const kindOf = (record: object): Kind | undefined =>
  KINDS.get(Object.keys(record).findLast((field) => KINDS.has(field)) ?? "");

export function withDefaults(record: SkillFields): SkillFields {
  const defaults = kindOf(record)?.defaults;
  return defaults ? { ...defaults, ...record } : record;
}

export const referencesOf = (record: SkillFields): SkillReference[] => kindOf(record)?.references?.(record) ?? [];

/** Makes the runners of one service. A kind is opened when a record first needs it. */
export class Kinds {
  readonly #opened = new Map<Kind, ReturnType<Kind["open"]>>();

  constructor(private readonly host: Host) {}

  createRunner(record: SkillFields, root: string): Runner {
    const kind = kindOf(record) as Kind;
    const createRunner = this.#opened.get(kind) ?? kind.open(this.host);
    this.#opened.set(kind, createRunner);
    return createRunner(record, root);
  }
}
