import type { Arrival, CallRequest } from "../core/call.ts";
import { DispatchError } from "../core/errors.ts";
import type { FairShare } from "../core/fair-share.ts";
import { within } from "../util/async.ts";

const overloaded = (why: string) => new DispatchError("OVERLOADED", `${why} Try again.`, { retryAfterSeconds: 1 });
const shuttingDown = () => overloaded("The service is shutting down.");

/** The calls that are under way: how many may be, and how they end at shutdown. */
export class InFlight {
  readonly calls = new Set<Arrival>();
  #state: "open" | "draining" | "closed" = "open";
  #onIdle?: () => void;

  constructor(
    private readonly shares: FairShare,
    private readonly limit: number,
  ) {}

  get closing(): boolean {
    return this.#state !== "open";
  }

  /** Gives the reason if the call has to be turned away. It counts until it leaves, either way. */
  enter(arrival: Arrival): DispatchError | undefined {
    const overload = this.#overload(arrival.request);
    this.calls.add(arrival);
    return overload;
  }

  leave(arrival: Arrival): void {
    this.calls.delete(arrival);
    if (this.calls.size === 0) this.#onIdle?.();
  }

  /** Refuses new calls, waits for the running ones, and cancels those that outlast the grace period. */
  async drain(graceMs: number): Promise<void> {
    this.#state = "draining";
    if (this.calls.size === 0) return;
    const idle = new Promise<void>((resolve) => {
      this.#onIdle = resolve;
    });
    await within(graceMs, idle);
    this.#state = "closed";
    const cutOff = new DispatchError("CANCELLED", "The service shut down before the call ended.");
    for (const { lifetime } of this.calls) lifetime.abort(lifetime.ran ? cutOff : shuttingDown());
    await within(1000, idle);
  }

  #overload({ parent, job, origin }: CallRequest): DispatchError | undefined {
    if (this.#state === "closed" || (this.#state === "draining" && !parent)) return shuttingDown();
    // What is part of a call that was already let in is not shed.
    if (parent || job || this.#hasRoomFor(origin.caller.name)) return undefined;
    return overloaded("The service has too many calls under way.");
  }

  #hasRoomFor(caller: string): boolean {
    const { shares, calls, limit } = this;
    if (!shares.isTight(calls.size, limit)) return true;
    return shares.allowsAmong(caller, calls, ({ request }) => request.origin.caller.name, limit);
  }
}
