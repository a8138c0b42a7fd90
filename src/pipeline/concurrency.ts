import type { Call } from "../core/call/call.ts";
import { DispatchError } from "../core/call/errors.ts";
import type { FairShare } from "../core/call/fair-share.ts";
import type { Outcome } from "../core/call/waiting.ts";
import type { Stage } from "./stage.ts";

const MAX_WAITING = 100;
const MAX_WAIT_MS = 10_000;

interface Gate {
  running: number;
  /** What admits each waiting call, with its caller's name. */
  waiting: Map<() => void, string>;
}

/** Resolves when a call that has ended hands its slot to this one. */
function waitTurn({ waiting }: Gate, call: Call, shares: FairShare): Promise<void> {
  const { name, concurrency } = call.skill.record;
  const busy = new DispatchError("OVERLOADED", `"${name}" runs ${concurrency} at a time and is busy. Try again.`, {
    retryAfterSeconds: 1,
  });
  const isJob = call.runningJob !== undefined;
  const caller = call.request.origin.caller.name;
  if (!isJob && !shares.allowsAmong(caller, waiting.values(), (holder) => holder, MAX_WAITING)) throw busy;
  return new Promise((resolve, reject) => {
    const leave = (reason?: DispatchError) => {
      clearTimeout(timer);
      if (waiting.delete(admit)) reason ? reject(reason) : resolve();
    };
    const admit = () => leave();
    const timer = setTimeout(leave, isJob ? call.timeoutMs : Math.min(call.timeoutMs, MAX_WAIT_MS), busy);
    waiting.set(admit, caller);
    call.lifetime.whenAborted(leave);
    call.lifetime.followCaller();
  });
}

/** The nearest call above this one that holds a slot of the same skill. */
function holderAbove({ parent, layer, skill }: Call): Call | undefined {
  let above = parent;
  while (above && !(above.layer === layer && above.skill.record.name === skill.record.name)) above = above.parent;
  return above;
}

/** Holds a skill to its `concurrency`, across reloads and versions. */
export class Concurrency implements Stage {
  readonly #gates = new Map<string, Gate>();

  constructor(private readonly shares: FairShare) {}

  applies({ skill }: Call): boolean {
    return skill.record.concurrency !== undefined;
  }

  async run(call: Call, next: () => Promise<Outcome>): Promise<Outcome> {
    // Calls within a call of the same skill take turns in its slot. Waiting for another could be waiting for ever.
    const holder = holderAbove(call);
    const concurrency = holder ? 1 : (call.skill.record.concurrency ?? Infinity);
    const key = holder ? holder.id : `${call.layer.id}/${call.skill.record.name}`;
    const gate = this.#gates.get(key) ?? { running: 0, waiting: new Map() };
    this.#gates.set(key, gate);
    if (gate.running < concurrency) gate.running++;
    else await waitTurn(gate, call, this.shares);
    try {
      return await next();
    } finally {
      const [admit] = gate.waiting.keys();
      if (admit && gate.running <= concurrency) admit();
      else if (--gate.running === 0) this.#gates.delete(key);
    }
  }
}
