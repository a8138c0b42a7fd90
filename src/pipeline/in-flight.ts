import type { CallRequest, IncomingCall } from "../core/call/call.ts";
import { DispatchError } from "../core/call/errors.ts";
import type { FairShare } from "../core/call/fair-share.ts";
import type { Requester } from "../core/call/requester.ts";
import { onAbort, within } from "../util/async.ts";
import { Bag, type BagEntry } from "../util/bag.ts";

const overloaded = (why: string) => new DispatchError("OVERLOADED", `${why} Try again.`, { retryAfterSeconds: 1 });
const shuttingDown = () => overloaded("The service is shutting down.");

/** The calls that are under way: how many may be, and how they end at shutdown. */
export class InFlight {
  readonly calls = new Bag<IncomingCall>();
  /** The turns with a model that are under way. */
  readonly #turns = new Set<AbortController>();
  #state: "open" | "draining" | "closed" = "open";
  #onIdle?: () => void;

  constructor(
    private readonly shares: FairShare,
    private readonly limit: number,
  ) {}

  get closing(): boolean {
    return this.#state !== "open";
  }

  /** A call counts until it leaves, even one that is turned away. */
  enter(incoming: IncomingCall): BagEntry<IncomingCall> {
    return this.calls.add(incoming);
  }

  leave(entry: BagEntry<IncomingCall>): void {
    this.calls.remove(entry);
    if (this.#isIdle) this.#onIdle?.();
  }

  /** Has shutdown wait for a turn with a model, and cancel it, as it does a call. */
  async during<Result>(requester: Requester, turn: (requester: Requester) => Promise<Result>): Promise<Result> {
    const stop = new AbortController();
    const unfollow = onAbort(requester.signal, () => stop.abort(requester.signal?.reason));
    this.#turns.add(stop);
    try {
      return await turn({ ...requester, signal: stop.signal });
    } finally {
      unfollow();
      this.#turns.delete(stop);
      if (this.#isIdle) this.#onIdle?.();
    }
  }

  get #isIdle(): boolean {
    return this.calls.size === 0 && this.#turns.size === 0;
  }

  /** Refuses new calls, waits for the running ones, and cancels those that outlast the grace period. */
  async drain(graceMs: number): Promise<void> {
    this.#state = "draining";
    if (this.#isIdle) return;
    const idle = new Promise<void>((resolve) => {
      this.#onIdle = resolve;
    });
    await within(graceMs, idle);
    this.#state = "closed";
    const cutOff = new DispatchError("CANCELLED", "The service shut down before the call ended.");
    for (const { lifetime } of this.calls.items()) lifetime.abort(lifetime.ran ? cutOff : shuttingDown());
    for (const turn of this.#turns) turn.abort(cutOff);
    await within(1000, idle);
  }

  /** Why a call that is about to enter has to be turned away, if it has to. */
  overload({ parent, mode, origin }: CallRequest): DispatchError | undefined {
    if (this.#state === "closed" || (this.#state === "draining" && !parent)) return shuttingDown();
    // What is part of a call that was already let in is not shed.
    if (parent || mode?.kind === "job" || this.#hasCapacityFor(origin.caller.name)) return undefined;
    return overloaded("The service has too many calls under way.");
  }

  #hasCapacityFor(caller: string): boolean {
    const { shares, calls, limit } = this;
    if (!shares.isTight(calls.size, limit)) return true;
    return shares.allowsAmong(caller, calls.items(), ({ request }) => request.origin.caller.name, limit);
  }
}
