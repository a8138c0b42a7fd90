import type { Json, JsonObject } from "../util/json.ts";
import type { Job, Question } from "./job.ts";
import type { Caller } from "./origin.ts";
import type { Log, LogLevel, Paths, Progress, Usage } from "./types.ts";

export interface PromptMessage {
  role: "system" | "user" | "assistant";
  content: string;
}

/** A handler's second argument. It is the same inline and in a worker. */
export interface SkillContext<Config = Json | undefined> {
  /** Aborts at the deadline, or when the caller hangs up. */
  readonly signal: AbortSignal;
  readonly callId: string;
  readonly caller: Caller;
  readonly config: Config;
  readonly threadId?: string;
  readonly paths: Paths;
  /** Writes to the service's log. Call it directly, or pick a level. */
  readonly log: Log & Log["info"];
  readonly progress: (done: number, total?: number, message?: string) => void;
  /** The result of a skill in `uses`. Throws its error, which has a `code`. */
  readonly call: <Result = Json>(name: string, args?: object) => Promise<Result>;
  readonly llm: { complete(request: { messages: PromptMessage[] }): Promise<{ text: string; usage: Usage }> };
  /** The caller's own jobs. */
  readonly jobs: {
    /** Runs this same skill as a job, with these arguments. */
    start(args: object): Promise<Job>;
    list(): Promise<Job[]>;
    get(id: string, options?: { waitMs?: number }): Promise<Job>;
    cancel(id: string): Promise<Job>;
  };
  /** A nested agent run with a fresh history, over the caller's skills or the named ones among them. */
  readonly agent: { run: ContextRequests["runAgent"] };
  /** A person's answer. Until there is one, this throws and the call becomes a job, which then runs from its start. */
  readonly ask: (question: string, options?: string[]) => Promise<string>;
  /** Whether writing this file, which is in the workspace, could change what the service runs. */
  readonly isServiceCode: (path: string) => Promise<boolean>;
}

/** What a handler can have the service do. Everything in and out is JSON, so that it can cross to a worker. */
export interface ContextRequests {
  log(entry: { level: LogLevel; message: string; fields?: Record<string, unknown> }): void;
  progress(progress: Progress): void;
  call(request: { name: string; args?: object }): Promise<Json>;
  complete(request: { messages: PromptMessage[] }): Promise<{ text: string; usage: Usage }>;
  startJob(request: { args: object }): Promise<Job>;
  listJobs(request: object): Promise<Job[]>;
  getJob(request: { id: string; waitMs?: number }): Promise<Job>;
  cancelJob(request: { id: string }): Promise<Job>;
  runAgent(request: {
    prompt: string;
    skills?: string[];
  }): Promise<{ text: string; stopReason: string; usage: Usage; job?: Job }>;
  ask(question: Question): Promise<string>;
  isServiceCode(request: { path: string }): Promise<boolean>;
}

export type UseService = <Method extends keyof ContextRequests>(
  method: Method,
  params: Parameters<ContextRequests[Method]>[0],
) => ReturnType<ContextRequests[Method]>;

export type ContextData = Pick<SkillContext, "callId" | "caller" | "config" | "threadId" | "paths">;

/** Members are getters: a handler can destructure them, and pays only for those that it touches. */
export class Context implements SkillContext {
  readonly callId: string;
  readonly caller: Caller;
  readonly config: Json | undefined;
  readonly threadId?: string;
  readonly paths: Paths;
  readonly #source: { readonly signal: AbortSignal };
  readonly #useService: UseService;

  constructor(data: ContextData, source: { readonly signal: AbortSignal }, useService: UseService) {
    this.callId = data.callId;
    this.caller = data.caller;
    this.config = data.config;
    this.threadId = data.threadId;
    this.paths = data.paths;
    this.#source = source;
    this.#useService = useService;
  }

  get signal() {
    return this.#source.signal;
  }

  get log(): SkillContext["log"] {
    const at = (level: LogLevel) => (message: string, fields?: Record<string, unknown>) =>
      void this.#useService("log", { level, message, fields });
    return Object.assign(at("info"), { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") });
  }

  get progress(): SkillContext["progress"] {
    return (done, total, message) => void this.#useService("progress", { done, total, message });
  }

  get call(): SkillContext["call"] {
    return <Result>(name: string, args?: object) => this.#useService("call", { name, args }) as Promise<Result>;
  }

  get jobs(): SkillContext["jobs"] {
    return {
      start: (args) => this.#useService("startJob", { args }),
      list: () => this.#useService("listJobs", {}),
      get: (id, options) => this.#useService("getJob", { id, waitMs: options?.waitMs }),
      cancel: (id) => this.#useService("cancelJob", { id }),
    };
  }

  get agent(): SkillContext["agent"] {
    return { run: (request) => this.#useService("runAgent", request) };
  }

  get ask(): SkillContext["ask"] {
    return (question, options) => this.#useService("ask", { question, options });
  }

  get isServiceCode(): SkillContext["isServiceCode"] {
    return (path) => this.#useService("isServiceCode", { path });
  }

  get llm(): SkillContext["llm"] {
    return { complete: (request) => this.#useService("complete", request) };
  }
}

export type SkillFunction<Args = JsonObject, Result = unknown, Config = Json | undefined> = (
  args: Args,
  ctx: SkillContext<Config>,
) => Result | Promise<Result>;
