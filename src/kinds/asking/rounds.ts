// A call of a tool that asks questions and cannot be replayed. Each time that it asks is a round. The rounds are in
// the call's journal, so the run that follows an answer sends only what comes next.

import { setTimeout as sleep } from "node:timers/promises";
import { DispatchError, SkillError } from "../../core/call/errors.ts";
import type { Form } from "../../core/call/job.ts";
import type { Invocation } from "../../core/call/runner.ts";
import { canonicalJson, type Json, type JsonObject } from "../../util/json.ts";
import { clip } from "../../util/text.ts";
import { OpenCall } from "./open-call.ts";

const ROUND = "round";
const MAX_ROUNDS = 100;
/** A server that asks nothing only wants to be called again a little later. */
const EMPTY_ROUND_MS = 250;

export interface Round {
  forms: Record<string, Form>;
  /** What a 2026 server wants back with the answers. */
  requestState?: string;
  /** The id of the call that is kept open meanwhile. */
  heldAs?: string;
  /** The tool had stopped waiting, so the call began again. */
  isRestart?: true;
}

export interface Asker<Result> {
  /** How a message begins that is about it. */
  label: string;
  held: Map<string, OpenCall<Result>>;
  /** Begins the work, which asks through `open`. The other two answer a round that came as a result. */
  send(open: OpenCall<Result>, inputResponses?: JsonObject, requestState?: string): Promise<Result>;
  roundIn?(result: Result): Round | undefined;
  textOf(result: Result): string;
}

type Reply<Result> = { result: Result } | Round;

class Rounds<Result> {
  #open?: OpenCall<Result>;
  /** The forms that have been filled in since the call last began, and those from before that it may ask again. */
  #answered: [form: string, response: JsonObject][] = [];
  #reusable: [form: string, response: JsonObject][] = [];

  constructor(
    private readonly asker: Asker<Result>,
    private readonly call: Invocation,
  ) {}

  async run(): Promise<Result> {
    const { call } = this;
    const earlier = call.isReplay ? call.journal.matchAll(ROUND).map(({ result }) => result as unknown as Round) : [];
    const heldAs = earlier.at(-1)?.heldAs;
    if (heldAs) this.#open = this.asker.held.get(heldAs);
    try {
      let reply: Reply<Result> = earlier[0] ?? (await this.#send());
      for (let count = 1; !("result" in reply); count++) {
        if (count > MAX_ROUNDS)
          throw new SkillError(`${this.asker.label} has asked for more input ${MAX_ROUNDS} times.`);
        if (count > earlier.length) this.#record(reply);
        const next: Round | undefined = earlier[count];
        if (!next && reply.heldAs && !this.#open?.isWaiting) this.#assertSafeToRepeat();
        const responses = await this.#responsesTo(reply);
        reply = next ?? (await this.#continue(reply, responses));
      }
      return reply.result;
    } finally {
      this.#pinOrRelease();
    }
  }

  #record(round: Round): void {
    const write = this.call.skill.record.readOnly ? undefined : "the part of its tool before a question";
    this.call.journal.add({ key: ROUND, write, result: round as unknown as Json });
  }

  #pinOrRelease(): void {
    const open = this.#open;
    if (!open?.id) return;
    open.unpin?.();
    open.unpin = this.call.pinWaitingJob(() => open.release());
    if (!open.unpin) open.release();
  }

  #send(inputResponses?: JsonObject, requestState?: string): Promise<Reply<Result>> {
    const open = new OpenCall(this.call, this.asker.held);
    this.#open = open;
    return open
      .follow(this.asker.send(open, inputResponses, requestState))
      .then((result) => this.#replyOf(open, result));
  }

  #replyOf(open: OpenCall<Result>, result: Result | undefined): Reply<Result> {
    if (result === undefined) return { forms: { question: open.form as Form }, heldAs: open.id };
    return this.asker.roundIn?.(result) ?? { result };
  }

  async #continue({ forms, requestState, heldAs, isRestart }: Round, responses: JsonObject): Promise<Reply<Result>> {
    if (isRestart) return this.#send();
    if (!heldAs) {
      if (Object.keys(forms).length > 0) return this.#send(responses, requestState);
      await sleep(EMPTY_ROUND_MS, undefined, { signal: this.call.lifetime.signal });
      return this.#send(undefined, requestState);
    }
    const open = this.#open;
    if (open?.isWaiting) return this.#replyOf(open, await open.answer(this.call, responses.question as JsonObject));
    this.#assertSafeToRepeat();
    open?.release();
    return { forms: {}, isRestart: true };
  }

  #assertSafeToRepeat(): void {
    const { asker, call } = this;
    if (call.skill.record.readOnly || call.skill.record.idempotent) return;
    call.effects.begin();
    const late = this.#open?.lateResult;
    const said = late === undefined ? "" : clip(asker.textOf(late), 1000);
    const ending = said && ` It ended the call with: ${JSON.stringify(said)}.`;
    const message = `${asker.label} no longer waits for the answer, and did not get it.${ending} The call may have done its work, or part of it. Check before you try again.`;
    throw new DispatchError("INTERRUPTED", message);
  }

  async #responsesTo({ forms, heldAs, isRestart }: Round): Promise<JsonObject> {
    if (isRestart) [this.#reusable, this.#answered] = [this.#answered, []];
    const responses: [string, JsonObject][] = [];
    for (const [key, form] of Object.entries(forms)) {
      const asked = canonicalJson(form);
      const [before, reused] = this.#reusable.shift() ?? [];
      const response = before === asked && reused ? reused : await this.#ask(form, heldAs !== undefined);
      this.#answered.push([asked, response]);
      responses.push([key, response]);
    }
    return Object.fromEntries(responses);
  }

  async #ask(form: Form, isHeld: boolean): Promise<JsonObject> {
    const content = await this.call.useService("askForm", { ...form, isHeld: isHeld || undefined });
    return content ? { action: "accept", content } : { action: "decline" };
  }
}

/** Gives the result. At a question, the call is suspended as for `ctx.ask`. */
export const runAsking = <Result>(asker: Asker<Result>, call: Invocation): Promise<Result> =>
  new Rounds(asker, call).run();
