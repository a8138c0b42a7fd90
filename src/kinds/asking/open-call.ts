import { randomUUID } from "node:crypto";
import type { Form } from "../../core/call/job.ts";
import { cancellation, Lifetime } from "../../core/call/lifetime.ts";
import type { Invocation } from "../../core/call/runner.ts";
import { canonicalJson, type JsonObject } from "../../util/json.ts";

const MAX_HELD_CALLS = 1000;
const MAX_HOLD_MS = 60 * 60_000;
const MAX_OPEN_QUESTIONS = 100;

interface Question {
  form: Form;
  withdrawn: AbortSignal;
  resolve(result: JsonObject): void;
  reject(error: Error): void;
}

/**
 * Work in another process, which keeps it open while it asks a question. So it may outlast the run that began it, and a
 * later run of the same job takes it up.
 */
export class OpenCall<Result> {
  readonly lifetime = new Lifetime();
  /** Set once it has asked. */
  id?: string;
  /** If it ended while nobody waited for it. */
  lateResult?: Result;
  /** Keeps its job in this process. */
  unpin?: () => void;
  #result?: Promise<Result>;
  #hasEnded = false;
  #questions?: Question[];
  #onQuestion?: () => void;
  #expiry?: NodeJS.Timeout;

  constructor(
    /** The latest run that has had it. */
    public run: Invocation,
    /** The calls of its server or module that have asked, by id. */
    private readonly held: Map<string, OpenCall<Result>>,
  ) {}

  /** What it has asked, and has had no answer to. */
  get form(): Form | undefined {
    return this.#questions?.[0]?.form;
  }

  /** Whether an answer would still reach it. */
  get isWaiting(): boolean {
    return !this.#hasEnded && (this.#questions?.some(({ withdrawn }) => !withdrawn.aborted) ?? false);
  }

  /** Gives an MCP elicitation's result. */
  onQuestion(form: Form, withdrawn: AbortSignal): Promise<JsonObject> {
    return new Promise((resolve, reject) => {
      this.#questions ??= [];
      const isFull = this.#questions.length === MAX_OPEN_QUESTIONS || (!this.id && this.held.size >= MAX_HELD_CALLS);
      if (isFull || this.lifetime.abortReason) throw new Error("The user cannot be asked now. Try again later.");
      this.#questions.push({ form, withdrawn, resolve, reject });
      if (!this.id) this.#hold();
      this.#onQuestion?.();
    });
  }

  /** Gives its result, or undefined once it asks a question. */
  follow(result: Promise<Result>): Promise<Result | undefined> {
    this.#result = result;
    const { lifetime } = this.run;
    lifetime.followCaller();
    return new Promise((resolve, reject) => {
      const unfollow = lifetime.whenAborted((reason) => this.lifetime.abort(reason));
      this.#onQuestion = () => {
        unfollow();
        resolve(undefined);
      };
      if (this.form) this.#onQuestion();
      result.then(resolve, reject);
    });
  }

  /** Sends the answer, and goes on as `follow` does. */
  answer(run: Invocation, result: JsonObject): Promise<Result | undefined> {
    this.run = run;
    this.#expiry?.refresh();
    run.journal.skipOperations();
    run.effects.begin();
    const asked = canonicalJson(this.form);
    this.#questions = this.#questions?.filter(({ withdrawn }) => !withdrawn.aborted);
    // It may have given up on that question, and asked the same or another.
    if (canonicalJson(this.form) === asked) this.#questions?.shift()?.resolve(result);
    return this.follow(this.#result as Promise<Result>);
  }

  /** Lets go of a call that has asked. If it still runs, it is cancelled. */
  release(): void {
    if (!this.id) return;
    this.held.delete(this.id);
    clearTimeout(this.#expiry);
    this.unpin?.();
    this.lifetime.abort(cancellation());
    // An error stops the tool, which might take a refusal for a reason to go on without the answer.
    for (const { reject } of this.#questions ?? []) reject(new Error("The call has been cancelled."));
  }

  #hold(): void {
    this.id = randomUUID();
    this.held.set(this.id, this);
    this.#expiry = setTimeout(() => this.release(), MAX_HOLD_MS).unref();
    const { skill } = this.run;
    skill.enter();
    const onEnd = (result?: Result) => {
      this.#hasEnded = true;
      this.lateResult = result;
    };
    this.#result?.then(onEnd, () => onEnd());
    // A reload must not stop its server or interpreter while it is under way.
    const released = new Promise((resolve) => this.lifetime.whenAborted(resolve));
    void Promise.race([this.#result?.catch(() => {}), released]).then(() => skill.leave());
  }
}
