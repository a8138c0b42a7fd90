import { takesAnyArgument } from "../../schema/argument-names.ts";
import { withBound, withoutBound } from "../../schema/bound.ts";
import { hasFileParameters } from "../../schema/files.ts";
import { errorAt, type Finding, under } from "../../schema/finding.ts";
import { schemaErrors } from "../../schema/lint.ts";
import { Validator } from "../../schema/validator.ts";
import { type JsonSchema, namesMarked } from "../../schema/walk.ts";
import { canonicalJson, deepFreeze, defined, without } from "../../util/json.ts";
import { digest, messageOf } from "../../util/text.ts";
import { DispatchError } from "../call/errors.ts";
import type { Handler, Runner } from "../call/runner.ts";
import type { Example, OfferedRecord, SkillFields, SkillInfo } from "../values/types.ts";
import { behaviourDigest } from "./behaviour.ts";
import { Loadable, PermanentLoadError } from "./loadable.ts";
import type { Policy } from "./policy.ts";
import { withoutTyped } from "./typed-key.ts";

export interface Loaded {
  handler: Handler;
  parameters: Validator;
  returns?: Validator;
}

const PUBLIC_FIELDS = [
  "name",
  "title",
  "description",
  "icon",
  "tags",
  "version",
  "aliases",
  "readOnly",
  "idempotent",
  "annotations",
  "approval",
  "parameters",
  "returns",
  "examples",
  "isInstructions",
] satisfies (keyof SkillInfo)[];
const NO_PARAMETERS: JsonSchema = { type: "object", properties: {}, additionalProperties: false };

const NONE: string[] = [];

interface SkillExtras {
  /** Skills that its kind calls by itself, beside those in `uses`. */
  references?: string[];
  policy?: Policy;
}

/** One definition of a skill. It never changes: a reload makes a new one, and running calls finish on the old. */
export class Skill extends Loadable<Loaded> {
  readonly record: SkillFields;
  /** The skills that the author lets this one call. */
  readonly grants: readonly string[];
  /** The names of the arguments that the service fills. */
  readonly bound: string[];
  readonly policy?: Policy;
  /** Its handler has been seen to hand work to skills that its record does not name, as `ctx.skills.call` does. */
  hasDelegated = false;
  /** The record as its file has it. Stored jobs and canary rollbacks know a skill by digests of this. */
  readonly #rawRecord: SkillFields;
  #parameters?: JsonSchema;
  #published?: JsonSchema;
  #unlogged?: Set<string>;
  #schemaErrors?: Finding[];
  #writeOnly?: Set<string>;
  #takesFiles?: boolean;
  #fingerprint?: string;
  #behaviour?: string;

  constructor(
    record: SkillFields,
    readonly code: Runner,
    /** The folder that the record's paths start from. */
    readonly root: string,
    { references = [], policy }: SkillExtras = {},
  ) {
    super();
    this.record = withoutTyped(record);
    this.#rawRecord = record;
    this.grants = record.uses?.concat(references) ?? references;
    this.bound = record.bind ? Object.keys(record.bind) : NONE;
    this.policy = policy;
  }

  get label(): string {
    return `"${this.id}"`;
  }

  /** `name`, or `name@version`. */
  get id(): string {
    return idOf(this.record);
  }

  /** The schema of all the arguments that its handler gets, bound ones included. */
  get parameters(): JsonSchema {
    this.#parameters ??= parametersOf(this.record);
    return this.#parameters;
  }

  /** The schema of the arguments that callers send. */
  get publishedParameters(): JsonSchema {
    this.#published ??= this.record.bind ? withoutBound(this.parameters, this.bound) : this.parameters;
    return this.#published;
  }

  /** False for a mounted tool, whose schema keeps the meaning that its server gives it. */
  get refusesUnknownArguments(): boolean {
    const { offeredAs, parameters = NO_PARAMETERS } = this.record as OfferedRecord;
    return offeredAs?.tool === undefined && !takesAnyArgument(parameters);
  }

  /** False for a mounted tool too, to whose server the format may mean something else. */
  get takesFiles(): boolean {
    this.#takesFiles ??= !(this.record as OfferedRecord).offeredAs && hasFileParameters(this.parameters);
    return this.#takesFiles;
  }

  get info(): SkillInfo {
    const { approval, examples } = this.record;
    const shown = ({ request, args, result }: Example) => defined({ request, args: without(args, this.bound), result });
    const fields = {
      ...this.record,
      parameters: this.publishedParameters,
      approval: approval && true,
      isInstructions: this.code.folder && true,
      examples: examples?.filter(({ error }) => !error).map(shown),
    };
    return defined(Object.fromEntries(PUBLIC_FIELDS.map((field) => [field, fields[field]]))) as unknown as SkillInfo;
  }

  /** The properties that nobody is shown: those that are marked, and those that are bound to a secret. */
  get writeOnly(): ReadonlySet<string> {
    this.#writeOnly ??= namesMarked(this.parameters, "writeOnly");
    return this.#withBoundSecrets(this.#writeOnly);
  }

  /**
   * The properties kept out of logs and messages: `writeOnly` ones, and `x-sensitive` ones, which an approver still
   * sees.
   */
  get unlogged(): ReadonlySet<string> {
    this.#unlogged ??= new Set([...this.writeOnly, ...namesMarked(this.parameters, "x-sensitive")]);
    return this.#withBoundSecrets(this.#unlogged);
  }

  /** Not cached, since a variable may become a secret while the record stays the same. */
  #withBoundSecrets(names: ReadonlySet<string>): ReadonlySet<string> {
    const secret = this.record.bind && this.policy?.secretArguments();
    return secret?.length ? new Set([...names, ...secret]) : names;
  }

  get #wholeRecord(): SkillFields & { filedText?: string } {
    return defined({ ...this.#rawRecord, filedText: this.code.filedText });
  }

  /** A digest of the record that is stable across processes. */
  get fingerprint(): string {
    this.#fingerprint ??= digest(JSON.stringify(this.#wholeRecord));
    return this.#fingerprint;
  }

  /** Like `fingerprint`, but ignores descriptive text. */
  get behaviour(): string {
    this.#behaviour ??= behaviourDigest(this.#wholeRecord, this.root);
    return this.#behaviour;
  }

  /** What `behaviour` was while the record had this value for `typed`. */
  behaviourWithTyped(typed: boolean | undefined): string {
    return behaviourDigest(defined({ ...this.#wholeRecord, typed }), this.root);
  }

  get schemaErrors(): Finding[] {
    this.#schemaErrors ??= schemaErrorsOf(this.record);
    return this.#schemaErrors;
  }

  protected override findings(): Finding[] {
    return [...this.schemaErrors, ...(this.policy?.inspect() ?? []), ...super.findings()];
  }

  protected async create(): Promise<Loaded> {
    deepFreeze(this.record.config);
    const parameters = compile("/parameters", this.parameters, {
      useDefaults: !this.record.hasOwnDefaults,
      refusesUnknownKeys: this.refusesUnknownArguments,
      isUntrusted: this.record.isSaved,
    });
    const returns = this.record.returns && compile("/returns", this.record.returns);
    return { parameters, returns, handler: await this.code.load() };
  }
}

function compile(pointer: string, ...schemaAndOptions: ConstructorParameters<typeof Validator>): Validator {
  try {
    return new Validator(...schemaAndOptions);
  } catch (error) {
    throw new PermanentLoadError(errorAt(pointer, `Bad schema: ${messageOf(error)}. Correct it.`));
  }
}

export const idOf = ({ name, version }: Pick<SkillFields, "name" | "version">): string =>
  version ? `${name}@${version}` : name;

/** The name in `name` or `name@version`. */
export const nameIn = (reference: string): string => reference.replace(/@.*/s, "");

/** A reference with its name changed, if that is among those renamed. */
export function renamedIn(renamed: Record<string, string> | undefined, reference: string): string {
  const name = nameIn(reference);
  return renamed && Object.hasOwn(renamed, name) ? renamed[name] + reference.slice(name.length) : reference;
}

export const parametersOf = ({ parameters = NO_PARAMETERS, bind }: SkillFields): JsonSchema =>
  bind ? withBound(parameters, Object.keys(bind)) : parameters;

export const hasSameBindings = (a: SkillFields, b: SkillFields): boolean =>
  canonicalJson(a.bind ?? {}) === canonicalJson(b.bind ?? {});

export function schemaErrorsOf({ parameters, returns }: SkillFields): Finding[] {
  const errors = [
    ...(parameters ? under("/parameters", schemaErrors(parameters)) : []),
    ...(returns ? under("/returns", schemaErrors(returns)) : []),
  ];
  if (errors.length > 0 || [parameters?.type ?? "object"].flat().includes("object")) return errors;
  return [errorAt("/parameters/type", 'Bad schema: arguments are always an object. Set "type" to "object".')];
}

/** `part` is the skill itself, or one of its hooks. */
export function loadFailure(skill: Skill, part: Loadable = skill): DispatchError {
  const subject = `"${skill.record.name}" ${part === skill ? "does" : "has a hook that does"} not load`;
  const message = `${subject}, so it cannot run until that is fixed. "skill-dispatcher check" shows the cause.`;
  return new DispatchError("SKILL_UNAVAILABLE", message);
}
