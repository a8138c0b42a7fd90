import { setImmediate as nextTurn } from "node:timers/promises";
import { DispatchError } from "../core/call/errors.ts";
import type { PastDecision, StepWait } from "../core/call/job.ts";
import type { Caller } from "../core/call/origin.ts";
import { deciderId } from "../store/decisions.ts";
import { isClipped, isOlderThan, valueWithin } from "../store/expressions.ts";
import { isId, type Store } from "../store/store.ts";
import { defined } from "../util/json.ts";
import { type JobReader, MAX_SHOWN_BYTES, type Position } from "./reader.ts";
import type { DecisionFilter } from "./requests.ts";
import { withoutStepDetails } from "./row.ts";

const MAX_PAGE_LENGTH = 4 * 1024 * 1024;
const ROWS_AT_ONCE = 10;

/** What each person has approved and denied. It depends on no `by`, and lasts as long as the job does. */
export class DecisionHistory {
  constructor(
    private readonly store: Store,
    private readonly reader: JobReader,
  ) {}

  /** Tells whether a caller has decided on this job, or on any of its steps. */
  async deciderCheckFor(jobId: string): Promise<(caller: Caller) => boolean> {
    const rows = await this.store.run((db) =>
      db.selectFrom("skills_decisions").select("decider").distinct().where("job_id", "=", jobId).execute(),
    );
    return ({ name }) => rows.some(({ decider }) => decider === deciderId(name));
  }

  /** The caller's own, newest first. */
  async page(
    caller: Caller,
    { limit = 100, cursor }: DecisionFilter,
  ): Promise<{ decisions: PastDecision[]; nextCursor?: string }> {
    const decisions: PastDecision[] = [];
    if (!this.store.exists) return { decisions };
    let before = cursor === undefined ? undefined : await this.#positionOf(caller, cursor);
    for (let room = MAX_PAGE_LENGTH; ; await nextTurn()) {
      const rows = await this.#slice(caller, before);
      for (const row of rows) {
        if (decisions.length === limit || room < 0) return { decisions, nextCursor: decisions.at(-1)?.id };
        const job = (await this.reader.clipped(row.job_id))?.(caller);
        if (!job) continue;
        const { step, skill, args, show }: Partial<StepWait> = JSON.parse(row.asked ?? "{}");
        const decision: PastDecision = defined({
          id: row.id,
          ...JSON.parse(row.decision),
          asked: step === undefined ? undefined : defined({ step, skill, args, show }),
          clipped: row.is_clipped ? true : undefined,
          job: withoutStepDetails(job),
        });
        decisions.push(decision);
        room -= JSON.stringify(decision).length;
      }
      if (rows.length < ROWS_AT_ONCE) return { decisions };
      before = rows.at(-1);
    }
  }

  async #positionOf({ name }: Caller, id: string): Promise<Position> {
    const row =
      isId(id) &&
      (await this.store.run((db) =>
        db
          .selectFrom("skills_decisions")
          .select(["id", "created_at"])
          .where((eb) => eb.and({ id, decider: deciderId(name) }))
          .executeTakeFirst(),
      ));
    if (row) return row;
    throw new DispatchError("INVALID_REQUEST", 'The "cursor" is none of your decisions. Begin again without it.');
  }

  #slice({ name }: Caller, before?: Position) {
    return this.store.run((db) =>
      db
        .selectFrom("skills_decisions")
        .select(["id", "job_id", "decision", "created_at"])
        .select([
          valueWithin(MAX_SHOWN_BYTES, "asked").as("asked"),
          isClipped(MAX_SHOWN_BYTES, "asked").as("is_clipped"),
        ])
        .where("decider", "=", deciderId(name))
        .where(isOlderThan("created_at", before))
        .orderBy("created_at", "desc")
        .orderBy("id", "desc")
        .limit(ROWS_AT_ONCE)
        .execute(),
    );
  }
}
