import type { Finding } from "../../schema/finding.ts";
import { errorAt, isError } from "../../schema/finding.ts";
import { backoffMs, within } from "../../util/async.ts";
import type { Sources } from "../../util/sources.ts";
import { messageOf } from "../../util/text.ts";
import { DispatchError } from "../call/errors.ts";

export const LOAD_TIMEOUT_MS = 30_000;
const MAX_RETRY_MS = 30_000;

/** Where a skill or a hook gets its function from. */
export interface Code<Run> {
  /** The record's field that names it, such as `/entry`. */
  readonly pointer: string;
  /** Loading it starts a process. */
  readonly startsProcess?: boolean;
  /** What is wrong, as far as can be told without running any of the user's code. */
  inspect?(): Finding[];
  load(): Promise<Run>;
  /** The files that it has come to depend on. It is replaced when one of them changes. */
  sources?(): Sources | undefined;
  /** Called after its last call has ended. */
  release?(): Promise<void>;
}

/** A load failure that a retry cannot fix. */
export class PermanentLoadError extends Error {
  constructor(readonly finding: Finding) {
    super(finding.message);
  }
}

/** One version of a skill or a hook. It is loaded on first use, and a reload makes a new one. */
export abstract class Loadable<Loaded = unknown> {
  /** Set once `load` has succeeded. */
  loaded?: Loaded;
  /** Set once `load` has failed. */
  loadError?: Finding;
  /** Why the latest `load` was not even tried, if it was not. */
  refusal?: DispatchError;
  abstract readonly code: Code<unknown>;
  #loading?: Promise<void>;
  /** Loading is retried with backoff, since the cause may be transient, such as a database that is down. */
  #failures = 0;
  #retryAt = Infinity;
  #running = 0;
  #onIdle?: () => void;

  /** For messages. */
  abstract readonly label: string;

  protected abstract create(): Promise<Loaded>;

  protected findings(): Finding[] {
    return this.code.inspect?.() ?? [];
  }

  get hasStartedLoading(): boolean {
    return this.#loading !== undefined;
  }

  /** Its code failed to load, which a later `load` tries again. */
  get mayRecover(): boolean {
    return this.#retryAt < Infinity;
  }

  /** Everything known to be wrong so far. Loads nothing. */
  inspect(): Finding[] {
    const findings = this.findings();
    return this.loadError && !findings.some(isError) ? [this.loadError, ...findings] : findings;
  }

  /** Never rejects: see `loaded` and `loadError`. */
  load(): Promise<void> {
    if (performance.now() >= this.#retryAt) {
      this.#retryAt = Infinity;
      this.#loading = undefined;
    }
    this.#loading ??= this.#load();
    return this.#loading;
  }

  enter(): void {
    this.#running++;
  }

  leave(): void {
    if (--this.#running === 0) this.#onIdle?.();
  }

  /** Releases the code once the last running call has ended. */
  async retire(): Promise<void> {
    if (this.#running > 0) {
      await new Promise<void>((resolve) => {
        this.#onIdle = resolve;
      });
    }
    await this.code.release?.();
  }

  async #load(): Promise<void> {
    this.refusal = undefined;
    try {
      const firstError = this.findings().find(isError);
      if (firstError) throw new PermanentLoadError(firstError);
      this.loaded = await within(LOAD_TIMEOUT_MS, this.create(), () => {
        throw new Error(`It was still loading after ${LOAD_TIMEOUT_MS / 1000} s. Move slow set-up into the handler.`);
      });
      this.loadError = undefined;
    } catch (error) {
      this.#fail(error);
    }
  }

  #fail(error: unknown): void {
    this.loadError = error instanceof PermanentLoadError ? error.finding : errorAt(this.code.pointer, messageOf(error));
    if (error instanceof PermanentLoadError) return;
    if (error instanceof DispatchError) this.refusal = error;
    this.#retryAt = performance.now() + (this.refusal ? 0 : backoffMs(this.#failures++, MAX_RETRY_MS));
  }
}
