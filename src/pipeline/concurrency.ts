import type { Call } from "../core/call.ts";
import { DispatchError } from "../core/errors.ts";
import type { FairShare } from "../core/fair-share.ts";
import type { Stage } from "./pipeline.ts";

const MAX_WAITING = 100;
const MAX_WAIT_MS = 10_000;

interface Gate {
  running: number;
  /** What admits each waiting call, with its caller's name. */
  waiting: Map<() => void, string>;
}

/** Resolves when a call that has ended hands its place to this one. */
function waitTurn({ waiting }: Gate, call: Call, shares: FairShare): Promise<void> {
  const { name, concurrency } = call.skill.record;
  const busy = new DispatchError("OVERLOADED", `"${name}" runs ${concurrency} at a time and is busy. Try again.`, {
    retryAfterSeconds: 1,
  });
  const isJob = call.request.job !== undefined;
  const caller = call.request.caller.name;
  if (!isJob && !shares.allowsAmong(caller, waiting.values(), (holder) => holder, MAX_WAITING)) throw busy;
  return new Promise((resolve, reject) => {
    const leave = (reason?: DispatchError) => {
      clearTimeout(timer);
      if (waiting.delete(admit)) reason ? reject(reason) : resolve();
    };
    const admit = () => leave();
    const timer = setTimeout(leave, isJob ? call.timeoutMs : Math.min(call.timeoutMs, MAX_WAIT_MS), busy);
    waiting.set(admit, caller);
    call.whenAborted(leave);
    call.followCaller();
  });
}

/** Holds a skill to its `concurrency`, across reloads and versions. */
export function concurrencyStage(shares: FairShare): Stage {
  const gates = new Map<string, Gate>();
  return {
    applies: ({ skill }) => skill.record.concurrency !== undefined,
    async run(call, next) {
      const key = `${call.layer.id}/${call.skill.record.name}`;
      const gate = gates.get(key) ?? { running: 0, waiting: new Map() };
      gates.set(key, gate);
      if (gate.running < (call.skill.record.concurrency as number)) gate.running++;
      else await waitTurn(gate, call, shares);
      try {
        return await next();
      } finally {
        const [admit] = gate.waiting.keys();
        if (admit && gate.running <= (call.skill.record.concurrency as number)) admit();
        else if (--gate.running === 0) gates.delete(key);
      }
    },
  };
}
