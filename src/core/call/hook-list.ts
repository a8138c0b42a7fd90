import type { Family } from "../registry/layer.ts";
import type { Hook } from "./hook.ts";

/** The hooks of a service, outermost first: the manifest's, and then a program's. */
export class HookList {
  #declared: Hook[] = [];
  #used: Hook[] = [];
  #byFamily = new WeakMap<Family, Hook[]>();

  get isEmpty(): boolean {
    return this.#declared.length === 0 && this.#used.length === 0;
  }

  /** Replaces what the manifest declares. */
  declare(hooks: Hook[]): void {
    this.#declared = hooks;
    this.#byFamily = new WeakMap();
  }

  /** Returns the undo. */
  use(hook: Hook): () => void {
    this.#setUsed([...this.#used, hook]);
    return () => this.#setUsed(this.#used.filter((other) => other !== hook));
  }

  covering(family: Family): Hook[] {
    let hooks = this.#byFamily.get(family);
    if (!hooks) {
      hooks = [...this.#declared, ...this.#used].filter(({ covers }) => covers(family));
      this.#byFamily.set(family, hooks);
    }
    return hooks;
  }

  #setUsed(hooks: Hook[]): void {
    this.#used = hooks;
    this.#byFamily = new WeakMap();
  }
}
