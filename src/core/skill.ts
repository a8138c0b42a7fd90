import { errorAt, type Finding, under } from "../schema/finding.ts";
import { schemaErrors } from "../schema/lint.ts";
import { Validator } from "../schema/validator.ts";
import { type JsonSchema, writeOnlyNames } from "../schema/walk.ts";
import { backoffMs, within } from "../util/async.ts";
import { deepFreeze, defined, type JsonObject } from "../util/json.ts";
import { digest, messageOf } from "../util/text.ts";
import { behaviourDigest } from "./behaviour.ts";
import type { Call } from "./call.ts";
import { DispatchError } from "./errors.ts";
import type { SkillFields, SkillInfo } from "./types.ts";

export type Handler = (args: JsonObject, call: Call) => unknown;

/** One way to run a skill. */
export interface Runner {
  /** The record's field that says how it runs, such as `/entry`. */
  readonly pointer: string;
  /** Skills that it calls by itself, beside those in `uses`. */
  readonly calls?: string[];
  /** What is wrong, as far as can be told without running any of the user's code. */
  inspect?(): Finding[];
  load(): Promise<Handler>;
  /** Loading it starts a process. */
  readonly startsProcess?: boolean;
  /** Gets a process ready for a call, before its clock starts. Undefined if one is. A `DispatchError` refuses the call. */
  warmUp?(call: Call): Promise<void> | undefined;
  release?(): Promise<void>;
}

export interface Loaded {
  handler: Handler;
  parameters: Validator;
  returns?: Validator;
}

export const LOAD_TIMEOUT_MS = 30_000;
const MAX_RETRY_MS = 30_000;
const SHOWN_FIELDS = [
  "name",
  "title",
  "description",
  "icon",
  "tags",
  "version",
  "aliases",
  "readOnly",
  "approval",
  "parameters",
  "returns",
  "examples",
] satisfies (keyof SkillInfo)[];
const NO_PARAMETERS: JsonSchema = { type: "object", properties: {}, additionalProperties: false };

/** One definition of a skill. It never changes: a reload makes a new one, and running calls finish on the old. */
export class Skill<R extends Runner = Runner> {
  /** Set once `load` has succeeded, so that calls need not wait a turn for it. */
  loaded?: Loaded;
  /** Set once `load` has failed. */
  fault?: Finding;
  /** Why the latest `load` was not even tried, if it was not. */
  refusal?: DispatchError;
  #loading?: Promise<void>;
  /** Code may fail to load for a cause that passes, such as a database that is down. */
  #failures = 0;
  #retryAt = Infinity;
  #schemaErrors?: Finding[];

  #writeOnly?: Set<string>;
  #fingerprint?: string;
  #behaviour?: string;
  #running = 0;
  #onIdle?: () => void;

  constructor(
    readonly record: SkillFields,
    readonly runner: R,
    /** The folder that the record's paths start from. */
    readonly root: string,
  ) {}

  /** `name`, or `name@version`. */
  get id(): string {
    return idOf(this.record);
  }

  get parameters(): JsonSchema {
    return parametersOf(this.record);
  }

  /** The skills that the author lets this one call. */
  get grants(): string[] {
    return [...(this.record.uses ?? []), ...(this.runner.calls ?? [])];
  }

  get info(): SkillInfo {
    const fields = { ...this.record, parameters: this.parameters };
    return defined(Object.fromEntries(SHOWN_FIELDS.map((field) => [field, fields[field]]))) as unknown as SkillInfo;
  }

  get writeOnly(): ReadonlySet<string> {
    this.#writeOnly ??= writeOnlyNames(this.parameters);
    return this.#writeOnly;
  }

  /** The same for the same record, in any process. */
  get fingerprint(): string {
    this.#fingerprint ??= digest(JSON.stringify(this.record));
    return this.#fingerprint;
  }

  /** The same, but for the record's wording. */
  get behaviour(): string {
    this.#behaviour ??= behaviourDigest(this.record, this.root);
    return this.#behaviour;
  }

  get schemaErrors(): Finding[] {
    this.#schemaErrors ??= schemaErrorsOf(this.record);
    return this.#schemaErrors;
  }

  /** Everything known to be wrong so far. Loads nothing. */
  inspect(): Finding[] {
    const findings = this.#findings();
    return this.fault && !findings.some(({ severity }) => severity === "error") ? [this.fault, ...findings] : findings;
  }

  get hasBeenLoaded(): boolean {
    return this.#loading !== undefined;
  }

  /** Its code failed to load, which a later `load` tries again. */
  get mayRecover(): boolean {
    return this.#retryAt < Infinity;
  }

  /** Compiles the schemas and imports the code, once. Never rejects: see `loaded` and `fault`. */
  load(): Promise<void> {
    if (performance.now() >= this.#retryAt) {
      this.#retryAt = Infinity;
      this.#loading = undefined;
    }
    this.#loading ??= this.#load();
    return this.#loading;
  }

  #findings(): Finding[] {
    return [...this.schemaErrors, ...(this.runner.inspect?.() ?? [])];
  }

  async #load(): Promise<void> {
    this.refusal = undefined;
    const mistake = this.#findings().find(({ severity }) => severity === "error");
    if (mistake) {
      this.fault = mistake;
      return;
    }
    deepFreeze(this.record.config);
    let pointer = "/parameters";
    try {
      const parameters = new Validator(this.parameters, { useDefaults: true });
      pointer = "/returns";
      const returns = this.record.returns && new Validator(this.record.returns);
      pointer = this.runner.pointer;
      const handler = await within(LOAD_TIMEOUT_MS, this.runner.load(), () => {
        throw new Error(`It was still loading after ${LOAD_TIMEOUT_MS / 1000} s. Move slow set-up into the handler.`);
      });
      this.loaded = { handler, parameters, returns };
      this.fault = undefined;
    } catch (error) {
      if (error instanceof DispatchError) this.refusal = error;
      if (pointer === this.runner.pointer)
        this.#retryAt = performance.now() + (this.refusal ? 0 : backoffMs(this.#failures++, MAX_RETRY_MS));
      const message = messageOf(error);
      this.fault = errorAt(pointer, pointer === this.runner.pointer ? message : `Bad schema: ${message}. Correct it.`);
    }
  }

  enter(): void {
    this.#running++;
  }

  leave(): void {
    if (--this.#running === 0) this.#onIdle?.();
  }

  /** Lets go of the code once the last running call has ended. */
  async retire(): Promise<void> {
    if (this.#running > 0) {
      await new Promise<void>((resolve) => {
        this.#onIdle = resolve;
      });
    }
    await this.runner.release?.();
  }
}

export const idOf = ({ name, version }: Pick<SkillFields, "name" | "version">): string =>
  version ? `${name}@${version}` : name;

/** The name in `name` or `name@version`. */
export const nameIn = (reference: string): string => reference.replace(/@.*/s, "");

export const parametersOf = ({ parameters }: SkillFields): JsonSchema => parameters ?? NO_PARAMETERS;

export function schemaErrorsOf({ parameters, returns }: SkillFields): Finding[] {
  const errors = [
    ...(parameters ? under("/parameters", schemaErrors(parameters)) : []),
    ...(returns ? under("/returns", schemaErrors(returns)) : []),
  ];
  if (errors.length > 0 || [parameters?.type ?? "object"].flat().includes("object")) return errors;
  return [errorAt("/parameters/type", 'Bad schema: arguments are always an object. Set "type" to "object".')];
}
