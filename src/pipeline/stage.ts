import type { Call } from "../core/call/call.ts";
import type { Outcome } from "../core/call/waiting.ts";

/** A step between validation and running. It may refuse by throwing, answer by itself, or go on with `next`. */
export interface Stage {
  applies(call: Call): boolean;
  run(call: Call, next: () => Promise<Outcome>): Promise<Outcome>;
}
