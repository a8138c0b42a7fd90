// A 2025 server's question does not say which call it is for. Unless it comes on that call's own stream, it goes to a call
// only when no other can have asked it. A guess could show one user's question to another.

import type { Form } from "../../core/call/job.ts";
import type { Caller } from "../../core/call/origin.ts";
import { within } from "../../util/async.ts";
import { canonicalJson, type JsonObject } from "../../util/json.ts";
import { Listeners } from "../../util/listeners.ts";
import type { McpRequest } from "./request.ts";

/** How long a question waits for the other calls to end. */
const UNDECIDED_MS = 10_000;
/** How long a server is taken to go on with a call that was given up. It stops sooner if that was held by a question. */
const ABANDONED_MS = { running: 60_000, asking: 1000 };
/** The longest that a call of a tool that asks keeps the next one from starting. */
const TURN_MS = 2000;
const UNCLEAR = "The user was not asked, since it is not clear which of several calls this question is for. Try again.";

interface Undecided {
  /** The requests that were running when it came, and have not ended. */
  suspects: Set<McpRequest>;
  decide(asker?: McpRequest): void;
}

export class QuestionRouter {
  readonly #running = new Set<McpRequest>();
  /** These are held by a question, and so ask no other. */
  readonly #asking = new Set<McpRequest>();
  readonly #undecided = new Set<Undecided>();
  /** The tools whose calls start one at a time, so that their questions can be told apart. */
  readonly #askingTools = new Set<string | undefined>();
  readonly #paused = new Listeners<McpRequest>();
  #turn: Promise<unknown> = Promise.resolve();
  /** `caller` is undefined if they were the calls of several. */
  #abandoned: { until: number; caller?: string } = { until: 0 };

  /** `hasOwnStreams`: a question usually comes on the stream of its call. */
  constructor(private readonly hasOwnStreams: boolean) {}

  /** `send` throws an error with an `outcome`. */
  async track(request: McpRequest, send: () => Promise<JsonObject>): Promise<JsonObject> {
    const { tool } = request;
    if (tool && (this.#askingTools.has(tool.name) || (tool.asks && !this.hasOwnStreams))) await this.#takeTurn(request);
    this.#running.add(request);
    try {
      return await send();
    } catch (error) {
      if ((error as { outcome?: string }).outcome === "unknown") this.#abandon(request);
      throw error;
    } finally {
      this.#running.delete(request);
      this.#asking.delete(request);
      this.#paused.emit(request);
      for (const { suspects } of this.#undecided) suspects.delete(request);
      this.#decideWhatIsClear();
    }
  }

  /** Gives the result of the elicitation. `owner` is the request on whose stream it came, if on any. */
  async route(form: Form, withdrawn: AbortSignal, owner?: McpRequest): Promise<JsonObject> {
    const asker = owner ?? (await this.#findAsker(withdrawn));
    if (!asker) throw new Error(UNCLEAR);
    if (!asker.open) throw new Error("The user can be asked only in a call of a tool.");
    if (!owner) this.#askingTools.add(asker.tool?.name);
    if (this.#running.delete(asker)) this.#asking.add(asker);
    this.#paused.emit(asker);
    try {
      return await asker.open.onQuestion(form, withdrawn);
    } finally {
      if (this.#asking.delete(asker)) this.#running.add(asker);
    }
  }

  #takeTurn(request: McpRequest): Promise<unknown> {
    const previous = this.#turn;
    this.#turn = previous.then(() => {
      let unsubscribe = () => {};
      const paused = new Promise<void>((resolve) => {
        unsubscribe = this.#paused.add((each) => each === request && resolve());
      });
      return within(TURN_MS, paused).finally(unsubscribe);
    });
    return previous;
  }

  async #findAsker(withdrawn: AbortSignal): Promise<McpRequest | undefined> {
    const abandoned = this.#abandoned.until > performance.now() ? this.#abandoned : undefined;
    const question = { suspects: new Set(this.#running) } as Undecided;
    const decided = new Promise<McpRequest | undefined>((resolve) => (question.decide = resolve));
    this.#undecided.add(question);
    this.#decideWhatIsClear();
    const asker = await within(UNDECIDED_MS, decided).finally(() => this.#undecided.delete(question));
    // A call whose question was withdrawn may have ended, which leaves the wrong suspect.
    if (!asker || withdrawn.aborted) return undefined;
    return !abandoned || abandoned.caller === keyOf(asker.caller) ? asker : undefined;
  }

  #decideWhatIsClear(): void {
    for (const { suspects, decide } of this.#undecided) {
      const [first, second] = suspects;
      if (!second) decide(first);
      else if (suspects.size <= this.#undecided.size) {
        // Each of them waits for an answer, so none will end.
        for (const { tool } of suspects) this.#askingTools.add(tool?.name);
        decide();
      }
    }
  }

  #abandon(request: McpRequest): void {
    for (const { suspects, decide } of this.#undecided) if (suspects.has(request)) decide();
    const [now, caller, before] = [performance.now(), keyOf(request.caller), this.#abandoned];
    this.#abandoned = {
      until: Math.max(before.until, now + ABANDONED_MS[request.open?.isAsking ? "asking" : "running"]),
      caller: before.until <= now || before.caller === caller ? caller : undefined,
    };
  }
}

const keyOf = (caller: Caller) => canonicalJson(caller);
