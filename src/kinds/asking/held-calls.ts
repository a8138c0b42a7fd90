import type { OpenCall } from "./open-call.ts";

/** A service's calls that have asked a question. They are kept here so that an answer finds its call after a reload. */
export class HeldCalls {
  readonly #byOwner = new Map<string, Map<string, OpenCall<unknown>>>();

  /** Those of every version of one server or module, by id. */
  of<Result>(owner: string): Map<string, OpenCall<Result>> {
    const calls = this.#byOwner.get(owner) ?? new Map();
    this.#byOwner.set(owner, calls);
    return calls;
  }

  /** For shutdown, which would otherwise wait for their answers. */
  releaseAll(): void {
    for (const calls of this.#byOwner.values()) for (const call of calls.values()) call.release();
  }
}
