import type { Finding } from "../../schema/finding.ts";
import type { JsonObject } from "../../util/json.ts";
import type { Caller } from "../call/origin.ts";

/**
 * Placeholder for a converted argument that is not JSON, so that it is not mistaken for an absent one. Also defined in
 * Python.
 */
export const NOT_JSON = "<not JSON>";

/** The input of `approval.by`. Of a nested skill's arguments, only the bound ones are known before it is called. */
export interface ApprovalFacts {
  caller: Caller;
  args: JsonObject;
}

/** A record's `bind` and `approval`, compiled. */
export interface Policy {
  inspect(): Finding[];
  /** The bound arguments. `variables` replace the environment's. Throws FORBIDDEN if the caller has no value for one. */
  bind(caller: Caller, variables?: Record<string, string>): Promise<JsonObject>;
  /** The same with a stand-in for each secret, so that a rotation does not make a call another one. */
  bindMasked(caller: Caller): Promise<JsonObject>;
  /** The names of the bound arguments that are made from a secret variable. */
  secretArguments(): string[];
  /** The variables that `bind` reads, less the secrets. */
  plainVariables(): Record<string, string>;
  /** Whether `if` lets the call run with no approval. `converted` are the arguments as the handler will get them. */
  waives(caller: Caller, sent: JsonObject, converted: JsonObject): Promise<boolean>;
  /** Absent without `by`, when approving is for admins. */
  by?: {
    /** Whether it reads this argument. */
    reads(name: string): boolean;
    /** Whether it reads any argument that is not bound. */
    readonly readsSentArgs: boolean;
    admits(approver: Caller, facts: ApprovalFacts, hasStandIns: boolean): Promise<boolean>;
  };
}
