import { signal } from "@preact/signals";
import type { CallResult } from "../../core/call/call-result.ts";
import type { Job } from "../../core/call/job.ts";
import type { Progress, SkillInfo } from "../../core/values/types.ts";
import type { JsonObject } from "../../util/json.ts";
import { ApiError, api, apiWithProgress, onceOnly } from "../api.ts";
import { keptAside } from "../aside.ts";
import { completePart, type FormValue, isComplete, isFormObject, readValue, writeValue } from "../form/form-value.ts";
import { Picks } from "../form/picks.ts";
import { withoutSecrets } from "../form/secrets.ts";
import { withoutRemoved } from "../form/shapes.ts";
import { storeJob } from "../jobs/job-store.ts";
import { t } from "../language.ts";

export type Run =
  | { state: "idle" }
  | { state: "running"; progress?: Progress }
  | { state: "started"; job: Job }
  | { state: "answered"; outcome: CallResult; ms: number }
  | { state: "failed"; message: string };

/** Where a form's values came from, if that was not the person. */
export interface Source {
  /** Some values of the call were not kept. */
  hasGaps?: boolean;
  /** Who made that call, if it was someone else. */
  caller?: string;
  /** Its arguments that the service sets, which are left out. */
  bound?: string[];
}

interface Snapshot {
  args: string;
  source: Source;
  run: Run;
}

const drafts = new Map<string, Draft>();
const takeBack = keptAside<Snapshot>("form", () => [...drafts].map(([id, draft]) => [id, draft.snapshot()]));

/** What has been typed for one skill, and its latest run. It lasts as long as the page, unless it is put aside. */
class Draft {
  readonly value = signal<FormValue>({});
  readonly picks = new Picks();
  /** The text of the JSON view, while that is the one shown. */
  readonly raw = signal<string | undefined>(undefined);
  readonly run = signal<Run>({ state: "idle" });
  /** Rises when the whole value is replaced, so that the form starts afresh. */
  readonly fills = signal(0);
  readonly source = signal<Source>({});
  /** Such a call is sent with no key, so stopping cancels it. */
  isRepeatable = false;
  #schema?: JsonObject;
  #running?: AbortController;

  /** `id` is a skill's name, perhaps with its version. */
  constructor(readonly id: string) {
    const aside = takeBack(id);
    if (!aside) return;
    this.fill(readValue(aside.args) ?? {}, aside.source);
    this.run.value = aside.run;
  }

  /** Without its secrets, and with its run only if that is still to go on. */
  snapshot(): Snapshot {
    const whole = this.args ?? this.value.value;
    const kept = withoutSecrets(this.#schema ?? {}, completePart(whole), () => undefined);
    const hasGaps = this.source.value.hasGaps || !this.args || writeValue(kept) !== writeValue(whole);
    const run = this.run.value;
    const goesOn = run.state === "answered" && !run.outcome.ok && (run.outcome.job || run.outcome.error.account);
    return {
      args: writeValue(kept),
      source: { ...this.source.value, hasGaps },
      run: goesOn || run.state === "started" ? run : { state: "idle" },
    };
  }

  /** Undefined while it is not JSON. */
  get args(): FormValue | undefined {
    const { value: raw } = this.raw;
    if (raw !== undefined) return readValue(raw.trim() || "{}");
    return isComplete(this.value.value) ? this.value.value : undefined;
  }

  setSkill({ parameters: schema, readOnly, idempotent }: SkillInfo): void {
    this.isRepeatable = Boolean(readOnly || idempotent);
    const before = this.#schema;
    this.#schema = schema;
    if (!before || JSON.stringify(before) === JSON.stringify(schema)) return;
    this.value.value = withoutRemoved(this.value.peek(), [before, schema]);
  }

  fill(value: FormValue, source: Source = {}): void {
    this.picks.clear();
    this.source.value = source;
    this.#replace(value);
  }

  #replace(value: FormValue): void {
    this.value.value = value;
    if (this.raw.value !== undefined) this.raw.value = writeValue(value, "");
    this.fills.value++;
    if (!this.#running) this.run.value = { state: "idle" };
  }

  showJson(): void {
    this.raw.value ??= writeValue(this.value.value, "");
  }

  showForm(): void {
    const [{ args }, raw] = [this, this.raw.value];
    const isEdited = raw !== undefined && raw !== writeValue(this.value.value, "");
    if (!isEdited) this.raw.value = undefined;
    else if (isFormObject(args)) {
      this.raw.value = undefined;
      this.#replace(args);
    } else this.#refuse();
  }

  async send({ asJob = false } = {}): Promise<void> {
    const { args } = this;
    if (this.#running) return;
    if (args === undefined) return this.#refuse();
    this.#running = new AbortController();
    this.run.value = { state: "running" };
    const { signal } = this.#running;
    const began = performance.now();
    const outcome = await this.#call(writeValue(args), signal, asJob).catch((error: Error) =>
      error instanceof ApiError && error.body ? (error.body as CallResult) : error,
    );
    this.#running = undefined;
    if (outcome instanceof Error) {
      const cause = signal.aborted ? t("Stopped.") : outcome.message;
      const goesOn = signal.aborted && !this.isRepeatable;
      const message = goesOn
        ? t("You have stopped waiting. A call that has begun goes on.")
        : `${cause} ${t("The skill may have run all the same.")}`;
      this.run.value = { state: "failed", message };
      return;
    }
    if (outcome.job) storeJob(outcome.job);
    this.run.value =
      "ok" in outcome
        ? { state: "answered", outcome, ms: performance.now() - began }
        : { state: "started", ...outcome };
  }

  stop(): void {
    this.#running?.abort();
  }

  #call(body: string, signal: AbortSignal, asJob: boolean): Promise<CallResult | { job: Job }> {
    const path = `/skills/${this.id}`;
    if (asJob) return api(path, { body, signal, headers: { prefer: "respond-async", ...onceOnly() } });
    const headers = this.isRepeatable ? {} : onceOnly();
    return apiWithProgress(path, { body, signal, headers }, (progress: Progress) => {
      this.run.value = { state: "running", progress };
    });
  }

  #refuse(): void {
    const message = t(
      this.raw.value === undefined
        ? "Correct the marked fields first."
        : "The arguments are not a JSON object. Correct them first.",
    );
    if (!this.#running) this.run.value = { state: "failed", message };
  }
}

export type { Draft };

export function draftOf(id: string): Draft {
  const draft = drafts.get(id) ?? new Draft(id);
  drafts.set(id, draft);
  return draft;
}
