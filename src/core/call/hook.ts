import type { Json, JsonObject } from "../../util/json.ts";
import { deepFreeze } from "../../util/json.ts";
import type { Predicate } from "../registry/filter.ts";
import { predicateOf } from "../registry/filter.ts";
import type { Code } from "../registry/loadable.ts";
import { Loadable } from "../registry/loadable.ts";
import type { CallResult } from "./call-result.ts";
import type { ErrorInfo } from "./errors.ts";
import type { Caller } from "./origin.ts";

/** What a hook knows of a call. */
export interface HookCall<Config = Json | undefined> {
  /** Its own name, even if it was called by an alias. */
  readonly skill: string;
  readonly version?: string;
  /** Valid, with their defaults, and frozen. */
  readonly args: Readonly<JsonObject>;
  readonly caller: Caller;
  readonly callId: string;
  /** The `callId` of the call whose handler, step or agent made this one. */
  readonly parentId?: string;
  /** A job comes by twice: when it is taken in, and when it runs. */
  readonly phase: "direct" | "intake" | "run";
  readonly config: Config;
  /** Aborts when the hook is no longer waited for. */
  readonly signal: AbortSignal;
}

/** A tagged result. The service fills in the rest of its fields. */
export type HookResult = { ok: true; result: unknown } | { ok: false; error: ErrorInfo };

export type HookFunction<Config = Json | undefined> = (
  call: HookCall<Config>,
  next: () => Promise<CallResult>,
) => HookResult | Promise<HookResult>;

/** One version of a hook's function. */
export class HookCode extends Loadable<HookFunction> {
  constructor(
    readonly label: string,
    readonly code: Code<HookFunction>,
  ) {
    super();
  }

  protected create(): Promise<HookFunction> {
    return this.code.load();
  }
}

export interface HookFields {
  /** Names or aliases, in which `*` stands for any characters. By default every skill. */
  skills?: string[];
  config?: Json;
}

/** A function around the calls of some skills. */
export class Hook {
  readonly covers: Predicate;
  readonly config?: Json;

  constructor(
    readonly code: HookCode,
    { skills, config }: HookFields,
  ) {
    this.covers = predicateOf({ allow: skills });
    this.config = deepFreeze(config);
  }
}
