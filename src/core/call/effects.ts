/** The error codes that leave open whether a call which had begun took effect. */
export const UNKNOWN_OUTCOME = ["TIMEOUT", "INTERRUPTED", "CANCELLED"];

/** Whether a call, with those that it made, can have changed anything. If not, it may be made again. */
export class Effects {
  /** Some of it is known to have been done. */
  areCertain = false;
  /** Some of it was cut off. The error may not say so: a worker died, or a hook or a handler reworded it. */
  isInDoubt = false;
  /** An upstream answered 5xx. The error's code does not say so: it is the same as for a caller's mistake. */
  hasUpstreamFault = false;
  #own = 0;
  #all = 0;

  constructor(
    private readonly parent: Effects | undefined,
    private readonly isReadOnly: boolean,
  ) {}

  get arePossible(): boolean {
    return this.#all > 0;
  }

  /** Comes just before what may change something. */
  begin(): void {
    if (!this.isReadOnly) this.#addOwn(1);
  }

  /** What was last begun is known to have changed nothing. */
  retract(): void {
    if (this.#own > 0) this.#addOwn(-1);
  }

  /** What was begun has succeeded. */
  confirm(): void {
    if (!this.arePossible) return;
    this.areCertain = true;
    this.parent?.confirm();
  }

  /** What was begun will never say how it ended. */
  doubt(): void {
    if (!this.arePossible) return;
    this.isInDoubt = true;
    this.parent?.doubt();
  }

  noteUpstreamFault(): void {
    this.hasUpstreamFault = true;
    this.parent?.noteUpstreamFault();
  }

  #addOwn(count: number): void {
    this.#own += count;
    for (let effects: Effects | undefined = this; effects; effects = effects.parent) effects.#all += count;
  }
}
