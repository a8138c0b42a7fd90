import type { Readable } from "node:stream";
import type { ChatRequest } from "../agent/chat.ts";
import type { ChatEvent, ChatResult } from "../agent/events.ts";
import type { RouteRequest, RouteResult } from "../agent/route.ts";
import type { CallResult } from "../core/call/call-result.ts";
import type { SkillFunction } from "../core/call/context.ts";
import type { FileContent } from "../core/call/handler-files.ts";
import type { HookFields, HookFunction } from "../core/call/hook.ts";
import type { Job, PastDecision } from "../core/call/job.ts";
import type { Caller } from "../core/call/origin.ts";
import type { Thread, ThreadSummary } from "../core/call/thread.ts";
import type { ArgsAnd, PublicSkillName, ResultOf, Untyped } from "../core/call/typed-calls.ts";
import type { Filter } from "../core/registry/filter.ts";
import type { StandardSchema } from "../core/registry/standard-schema.ts";
import type { ToolFormat } from "../core/registry/tools.ts";
import type { ToolsChange } from "../core/registry/view.ts";
import type { FileInfo, FileLabel, FileReference } from "../core/values/file.ts";
import type { Progress, SavedSkill, SkillFields, SkillInfo } from "../core/values/types.ts";
import type { DecisionFilter, JobFilter, WaitingCalls } from "../jobs/requests.ts";
import type { SentSignal } from "../jobs/workflows/signals.ts";
import type { Problem } from "../manifest/problem.ts";
import type { JsonSchema } from "../schema/walk.ts";
import type { LabelledRequest } from "../search/feedback.ts";
import type { GenerateControl, Generated, GenerateOptions } from "../search/generate.ts";
import type { KnownRequest } from "../store/known-requests.ts";
import type { LogSink } from "../telemetry/service-log.ts";
import type { Json, JsonObject } from "../util/json.ts";

export interface DispatcherOptions {
  /** The manifest. By default `SKILLS_REGISTRY`, or else `registry/skills.json` if there is one. */
  registry?: string;
  /** Settings to use instead of the process's environment, which is then left untouched. */
  env?: Record<string, string | undefined>;
  /** Reload when a file changes: on file events (the default), by polling, or never. */
  watch?: boolean | "poll";
  /** Takes the service's log instead of stderr. */
  log?: LogSink;
  /** False leaves the manifest's `cron` triggers to other processes. */
  schedules?: boolean;
}

export interface SkillDefinition<Args = JsonObject, Result = unknown, Config = Json | undefined> extends SkillFields {
  run: SkillFunction<Args, Result, Config>;
  /** Runs once the skill has been replaced or removed and its last call has ended, and at shutdown. */
  dispose?: () => unknown;
  /** `worker` is for a file only, since a worker imports its code anew. */
  isolation?: "inline" | "worker";
}

/** A definition whose `parameters` or `returns` come from zod, ArkType, Valibot or another Standard Schema. */
export interface SchemaDefinition<Args = JsonObject, Result = unknown, Config = Json | undefined>
  extends Omit<SkillDefinition, "parameters" | "returns" | "run"> {
  parameters?: StandardSchema<unknown, Args> | JsonSchema;
  returns?: StandardSchema<Result, unknown> | JsonSchema;
  run: SkillFunction<Args, NoInfer<Result>, Config>;
}

export interface AsCaller {
  /** Who is asking. By default the local admin. */
  caller?: Pick<Caller, "name"> & { admin?: boolean; claims?: object };
}

export interface RequestOptions extends AsCaller {
  signal?: AbortSignal;
  /** Keeps a user on one side of a canary. */
  routingKey?: string;
}

export interface CallOptions extends RequestOptions {
  /** The arguments are a model's output: mend them where the meaning is certain. They may be a string. */
  repair?: boolean;
  /** Runs the skill once for this caller and key, and gives every repeat the first outcome. */
  idempotencyKey?: string;
  /** Stores the call as a job and answers at once, with `job` set and a null result. */
  async?: boolean;
  onProgress?: (progress: Progress) => void;
}

export interface ChatOptions extends RequestOptions {
  onEvent?: (event: ChatEvent) => void;
}

/** The skills that one caller sees. A dispatcher is the outermost scope. */
export interface SkillScope {
  /** Never throws for a failed call. */
  call<Name extends PublicSkillName>(
    name: Name,
    ...rest: ArgsAnd<Name, [options: CallOptions]>
  ): Promise<CallResult<ResultOf<Name>>>;
  call<Result = Json, Name extends string = string>(
    name: Untyped<Name>,
    args?: unknown,
    options?: CallOptions,
  ): Promise<CallResult<Result>>;
  list(): SkillInfo[];
  get(name: string): SkillInfo | undefined;
  schemas(): Pick<SkillInfo, "name" | "description" | "parameters">[];
  /** The value of a provider's `tools` field. */
  tools(format: ToolFormat): JsonObject[];
  /** Lets the model pick and fill skills. Throws an error with a `code` if the model cannot be asked. */
  route(request: string | RouteRequest, options?: RequestOptions): Promise<RouteResult>;
  /** The best matches, in order: 20 by default. */
  search(
    query: string,
    options?: { limit?: number } & AsCaller,
  ): Promise<{ skills: SkillInfo[]; ranking: string; warning?: string }>;
  /** One turn of the agent loop. With `onEvent` it streams, and stays while a call waits for a person. */
  chat(request: string | ChatRequest, options?: ChatOptions): Promise<ChatResult>;
  /** Throws for a duplicate or malformed definition. Returns the undo. */
  register<Args, Result, Config = Json | undefined>(skill: SkillDefinition<Args, Result, Config>): () => void;
  register<Args = JsonObject, Result = unknown, Config = Json | undefined>(
    skill: SchemaDefinition<Args, Result, Config>,
  ): () => void;
  /** Hides inherited skills. Returns the undo. */
  restrict(filter: Filter): () => void;
  /** A scope inside this one. With a name, inside that scope of the manifest. */
  scope(name?: string): SkillScope;
  /** Returns the undo. */
  on(event: "tools/change", listener: (change: ToolsChange) => void): () => void;
}

interface WithReason extends AsCaller {
  /** For the call log. The job's owner sees that of a decision too. */
  reason?: string;
}

/** Each acts as `caller`, and throws an error with a `code`. */
export interface JobControl {
  list(options?: JobFilter & AsCaller): Promise<Job[]>;
  /** What the caller has approved and denied, newest first. `cursor` takes a `nextCursor`. */
  decisions(options?: DecisionFilter & AsCaller): Promise<{ decisions: PastDecision[]; nextCursor?: string }>;
  /** With `waitMs`, waits for the job to end or to need a person. */
  get(id: string, options?: { waitMs?: number; signal?: AbortSignal } & AsCaller): Promise<Job>;
  /** `step` is the job's `waitsAt.step`, and keeps a decision from going to a later step. */
  approve(id: string, options?: WithReason & { step?: string }): Promise<Job>;
  deny(id: string, options?: WithReason & { step?: string }): Promise<Job>;
  /** Denies every call that awaits approval and matches, and gives how many there were. */
  denyAll(which: WaitingCalls, options?: WithReason): Promise<number>;
  cancel(id: string, options?: WithReason): Promise<Job>;
  /** `askedAt` is the job's `updatedAt` when it asked, and keeps an answer from going to a later question. */
  answer(id: string, answer: string, options?: AsCaller & { askedAt?: string }): Promise<Job>;
  /** Has an `interrupted` workflow go on: by trying its step again, or with the result that the step turned out to have. */
  resume(id: string, how: ({ retry: true } | { result: Json }) & { step?: string }, options?: AsCaller): Promise<Job>;
  /** Wakes the caller's jobs that wait for this signal, or for an admin anyone's. */
  signal(name: string, body?: Json, options?: AsCaller & { idempotencyKey?: string }): Promise<SentSignal>;
}

export interface HookDefinition<Config = Json | undefined> extends HookFields {
  run: HookFunction<Config>;
}

/** A call that has ended, or was refused. */
export interface CallEvent {
  skill: string;
  caller: Caller;
  result: CallResult;
  durationMs: number;
}

export interface Dispatcher extends SkillScope {
  /** Puts a hook around calls from every scope and surface, inside the hooks that are there. Returns the undo. */
  use<Config = Json | undefined>(hook: HookFunction<Config> | HookDefinition<Config>): () => void;
  /** Returns the undo. */
  on(event: "tools/change", listener: (change: ToolsChange) => void): () => void;
  on(event: "call", listener: (call: CallEvent) => unknown): () => void;
  readonly jobs: JobControl;
  /** Each acts as `caller`, and throws an error with a `code`. */
  readonly files: {
    create(label: FileLabel, source: FileContent, options?: AsCaller): Promise<FileReference>;
    open(id: string, options?: AsCaller): Promise<Readable & FileInfo>;
    /** Its reference, with a new link. */
    get(id: string, options?: AsCaller): Promise<FileReference>;
    delete(id: string, options?: AsCaller): Promise<void>;
  };
  readonly threads: {
    /** With `before`, only those that were last used before the thread with that id. */
    list(options?: { limit?: number; before?: string } & AsCaller): Promise<ThreadSummary[]>;
    get(id: string, options?: AsCaller): Promise<Thread>;
    delete(id: string, options?: AsCaller): Promise<void>;
  };
  /** Requests that are known to belong to a skill, which search then finds it by. For admins. */
  readonly feedback: {
    add(examples: LabelledRequest[], options?: AsCaller): Promise<{ added: number; dropped: number }>;
    list(options?: Partial<Pick<KnownRequest, "skill" | "source">> & AsCaller): Promise<KnownRequest[]>;
    /** Has the model write requests for the skills that have none for their present wording. */
    generate(options?: GenerateOptions & GenerateControl & AsCaller): Promise<Generated>;
    /** Gives how many were removed. */
    remove(which: Partial<Pick<KnownRequest, "id" | "skill" | "source">>, options?: AsCaller): Promise<number>;
  };
  /** The skills that callers have saved. For admins. */
  readonly saved: {
    /** A page of 100. With `of`, only those of callers with that name. */
    list(options?: { of?: string; cursor?: string } & AsCaller): Promise<{ skills: SavedSkill[]; nextCursor?: string }>;
    delete(id: string, options?: AsCaller): Promise<void>;
  };
  /** Compiles every schema and imports every module, and gives all that is wrong. */
  check(): Promise<Problem[]>;
  /** Waits until each mounted MCP server has listed its tools or failed to, for 20 s at most. A call waits by itself. */
  ready(): Promise<void>;
  /** Reads the manifest and the changed code again now. What fails to load is logged, and the old goes on serving. */
  reload(): Promise<void>;
  /** Waits for running calls, disposes of modules and flushes the call log. */
  close(): Promise<void>;
}

/** Gives a definition its types. It does nothing at run time, so a skill file can do without it. */
export function defineSkill<Args = JsonObject, Result = unknown, Config = Json | undefined>(
  skill: SkillDefinition<Args, Result, Config>,
): SkillDefinition<Args, Result, Config>;
export function defineSkill<Args = JsonObject, Result = unknown, Config = Json | undefined>(
  skill: SchemaDefinition<Args, Result, Config>,
): SchemaDefinition<Args, Result, Config>;
export function defineSkill(skill: object): object {
  return skill;
}
