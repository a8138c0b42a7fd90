import type { Call } from "./call.ts";
import type { Stage } from "./dispatch.ts";
import { DispatchError } from "./errors.ts";

const MAX_WAITING = 100;
const MAX_WAIT_MS = 10_000;

interface Gate {
  running: number;
  waiting: Set<() => void>;
}

/** Resolves when a call that has ended hands its place to this one. */
function waitTurn({ waiting }: Gate, call: Call): Promise<void> {
  const { name, concurrency } = call.skill.record;
  const busy = new DispatchError("OVERLOADED", `"${name}" runs ${concurrency} at a time and is busy. Try again.`, {
    retryAfterSeconds: 1,
  });
  const isJob = call.request.job !== undefined;
  if (waiting.size >= MAX_WAITING && !isJob) throw busy;
  return new Promise((resolve, reject) => {
    const leave = (reason?: DispatchError) => {
      clearTimeout(timer);
      if (waiting.delete(admit)) reason ? reject(reason) : resolve();
    };
    const admit = () => leave();
    const timer = setTimeout(leave, isJob ? call.timeoutMs : Math.min(call.timeoutMs, MAX_WAIT_MS), busy);
    waiting.add(admit);
    call.whenAborted(leave);
    call.followCaller();
  });
}

/** Holds a skill to its `concurrency`, across reloads and versions. */
export function concurrencyStage(): Stage {
  const gates = new Map<string, Gate>();
  return {
    applies: ({ skill }) => skill.record.concurrency !== undefined,
    async run(call, next) {
      const key = `${call.layer.id}/${call.skill.record.name}`;
      const gate = gates.get(key) ?? { running: 0, waiting: new Set() };
      gates.set(key, gate);
      if (gate.running < (call.skill.record.concurrency as number)) gate.running++;
      else await waitTurn(gate, call);
      try {
        return await next();
      } finally {
        const [admit] = gate.waiting;
        if (admit && gate.running <= (call.skill.record.concurrency as number)) admit();
        else if (--gate.running === 0) gates.delete(key);
      }
    },
  };
}
