// A 2025 server's question does not say which call it is for. Unless it comes on that call's own stream, it goes to a call
// only when the others are ruled out. A guess could show one user's question to another.

import type { Form } from "../../core/call/job.ts";
import { within } from "../../util/async.ts";
import { canonicalJson, type JsonObject } from "../../util/json.ts";
import { Listeners } from "../../util/listeners.ts";
import type { McpRequest } from "./request.ts";

/** How long a question waits for the other calls to end. */
const UNDECIDED_MS = 10_000;
/** Where another caller's call waits for an answer: how long the likely asker has to show that it did not ask. */
const DOUBT_MS = 500;
/** How long a server is taken to go on with a call that was given up. It stops sooner if that was held by a question. */
const ABANDONED_MS = { running: 60_000, asking: 1000 };
/** The longest that a call of a tool that asks keeps the next one from starting. */
const TURN_MS = 2000;
const UNCLEAR = "The user was not asked, since it is not clear which of several calls this question is for. Try again.";

interface Undecided {
  /** The requests that have not ended since it came: those that were running then, and those that waited for an answer. */
  running: Set<McpRequest>;
  waiting: Set<McpRequest>;
  isPastDoubt?: boolean;
  decide(asker?: McpRequest): void;
}

const callerOf = ({ caller }: McpRequest) => canonicalJson(caller);

export class QuestionRouter {
  readonly #requests = new Set<McpRequest>();
  readonly #undecided = new Set<Undecided>();
  /** The tools that have certainly asked, and those that seem to have. Their calls start one at a time. */
  readonly #askingTools = new Map<string | undefined, "certainly" | "probably">();
  /** A call has asked while its last question was open, so one that waits is never ruled out. */
  #hasOverlapped = false;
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
    this.#requests.add(request);
    try {
      return await send();
    } catch (error) {
      if ((error as { outcome?: string }).outcome === "unknown") this.#abandon(request);
      throw error;
    } finally {
      this.#requests.delete(request);
      this.#paused.emit(request);
      for (const { running, waiting } of this.#undecided) running.delete(request) || waiting.delete(request);
      this.#decideWhatIsClear();
    }
  }

  /** Gives the result of the elicitation, and who asked. `owner` is the request on whose stream it came, if on any. */
  async route(form: Form, withdrawn: AbortSignal, owner?: McpRequest): Promise<[JsonObject, McpRequest]> {
    const asker = owner ?? (await this.#findAsker(withdrawn));
    if (!asker) throw new Error(UNCLEAR);
    if (!asker.open) throw new Error("The user can be asked only in a call of a tool.");
    if (!owner) this.#askingTools.set(asker.tool?.name, "certainly");
    this.#hasOverlapped ||= asker.open.isWaiting;
    this.#paused.emit(asker);
    return [await asker.open.onQuestion(form, withdrawn), asker];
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
    const question = { running: new Set(), waiting: new Set() } as Undecided;
    for (const request of this.#requests) question[request.open?.isWaiting ? "waiting" : "running"].add(request);
    const decided = new Promise<McpRequest | undefined>((resolve) => (question.decide = resolve));
    this.#undecided.add(question);
    this.#decideWhatIsClear();
    const doubt = setTimeout(() => {
      question.isPastDoubt = true;
      this.#decideWhatIsClear();
    }, DOUBT_MS);
    const asker = await within(UNDECIDED_MS, decided);
    clearTimeout(doubt);
    this.#undecided.delete(question);
    // A call whose question was withdrawn may have ended, which leaves the wrong suspect.
    if (!asker || withdrawn.aborted) return undefined;
    return !abandoned || abandoned.caller === callerOf(asker) ? asker : undefined;
  }

  #decideWhatIsClear(): void {
    for (const question of this.#undecided) {
      const { running, waiting, decide } = question;
      const [first] = running;
      if (!first) decide(waiting.size === 1 ? [...waiting][0] : undefined);
      else if (running.size === 1 && this.#rulesOutWaiting(question, first)) decide(first);
      else if (this.#undecided.size > 1 && running.size <= this.#undecided.size) {
        // Each of them may wait for an answer, and then none will end.
        for (const { tool } of running)
          if (!this.#askingTools.has(tool?.name)) this.#askingTools.set(tool?.name, "probably");
        decide();
      }
    }
  }

  /** A call that waits for an answer seldom asks again, but that is relied on only for a tool that is known to ask. */
  #rulesOutWaiting({ waiting, isPastDoubt }: Undecided, likely: McpRequest): boolean {
    if (waiting.size === 0) return true;
    if (this.#hasOverlapped || this.#undecided.size > 1) return false;
    const caller = callerOf(likely);
    if ([...waiting].every((other) => callerOf(other) === caller)) return true;
    const isKnown = likely.tool?.asks || this.#askingTools.get(likely.tool?.name) === "certainly";
    return Boolean(isKnown && isPastDoubt);
  }

  #abandon(request: McpRequest): void {
    for (const { running, waiting, decide } of this.#undecided)
      if (running.has(request) || waiting.has(request)) decide();
    const [now, caller, before] = [performance.now(), callerOf(request), this.#abandoned];
    this.#abandoned = {
      until: Math.max(before.until, now + ABANDONED_MS[request.open?.isWaiting ? "asking" : "running"]),
      caller: before.until <= now || before.caller === caller ? caller : undefined,
    };
  }
}
