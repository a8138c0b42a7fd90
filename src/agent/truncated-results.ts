import { SkillError } from "../core/call/errors.ts";
import type { Caller } from "../core/call/origin.ts";
import type { Skill } from "../core/registry/skill.ts";
import type { View } from "../core/registry/view.ts";
import { truncateWithNote } from "../core/values/render.ts";
import { KEPT_MS, type StoredResults } from "../store/stored-results.ts";
import { once } from "../util/async.ts";
import { builtIn } from "./built-in.ts";

export const READ_RESULT = "read_result";
/** An Agent Skill's instructions are of little use in part. */
const INSTRUCTIONS_FACTOR = 8;

const RECORD = {
  name: READ_RESULT,
  description: "Read on in a result that was cut for its length. The note at the cut gives the arguments.",
  parameters: {
    type: "object",
    properties: { id: { type: "string", maxLength: 100 }, offset: { type: "integer", minimum: 0, default: 0 } },
    required: ["id"],
    additionalProperties: false,
  },
  readOnly: true,
};

const readOn = (id: string) => (offset: number) =>
  `For more, call ${READ_RESULT} with ${JSON.stringify({ id, offset })}.`;

/** Cuts a text to a model's size, and keeps the whole for its caller to read on in. */
export class TruncatedResults {
  constructor(
    private readonly texts: StoredResults,
    private readonly limit: number,
  ) {}

  /** The tool that reads on. A skill of that name wins over it. */
  readonly reader = once(
    (): View =>
      builtIn(RECORD, async ({ origin, args }) => {
        const id = `${args.id}`;
        const text = await this.whole(origin.caller, id);
        if (text === undefined)
          throw new SkillError(`That result is gone: one is kept for ${KEPT_MS / 60_000} minutes at most.`);
        const offset = Number(args.offset);
        if (offset >= text.length) throw new SkillError(`That result has only ${text.length} characters.`);
        return truncateWithNote(text, this.limit, readOn(id), offset);
      }),
  );

  limitFor(skill: Skill | undefined): number {
    return skill?.code.folder ? this.limit * INSTRUCTIONS_FACTOR : this.limit;
  }

  /** For a text that is over `limit`. `view` is what the model may call. */
  async cut({ name }: Caller, view: View, id: string, text: string, limit: number): Promise<string> {
    await this.texts.keep(name, id, text);
    return truncateWithNote(text, limit, view.find(READ_RESULT) ? undefined : readOn(id));
  }

  whole({ name }: Caller, id: string): Promise<string | undefined> {
    return this.texts.read(name, id);
  }
}
