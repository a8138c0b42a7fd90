import type { Json, JsonObject } from "../../util/json.ts";
import type { LogFields, LogLevel, Paths, Progress, SkillInfo, SkillToSave, Usage } from "../values/types.ts";
import { type FileRequests, type HandlerFiles, handlerFiles } from "./handler-files.ts";
import type { Form, Job, Question } from "./job.ts";
import type { Caller } from "./origin.ts";
import { isInStepOf, runStep, type StepRequests } from "./step.ts";
import type { Subagent, Thread, ThreadMatch, Trace } from "./thread.ts";
import type { ArgsAnd, ResultOf, SkillName, Untyped } from "./typed-calls.ts";

export interface PromptMessage {
  role: "system" | "user" | "assistant";
  content: string;
}

export interface AgentOpening {
  /** A UUID, such as the id of the call or the job that will run it. */
  id: string;
  prompt: string;
  skills?: string[];
  /** Starts from the conversation so far. */
  fork?: boolean;
}

/** With `resumable`, the handler is safe to replay, so a job need not stay running while the agent waits for a person. */
export type AgentRequest = { prompt: string; skills?: string[] } | { id: string; resumable?: boolean };

/** Added to a request that is made inside a `ctx.step`. */
export interface InStep {
  inStep?: true;
}

type LogFunction = (message: string, fields?: LogFields) => void;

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
  readonly log: LogFunction & Record<LogLevel, LogFunction>;
  readonly progress: (done: number, total?: number, message?: string) => void;
  /** The result of a skill in `uses`. Throws its error, which has a `code`. */
  readonly call: {
    <Name extends SkillName>(name: Name, ...args: ArgsAnd<Name>): Promise<ResultOf<Name>>;
    <Result = Json, Name extends string = string>(name: Untyped<Name>, args?: object): Promise<Result>;
  };
  /** Runs `work` once for this call, however often a wait has it replayed. Its result must be JSON. */
  readonly step: <Result>(name: string, work: () => Result | Promise<Result>) => Promise<Result>;
  readonly llm: { complete(request: { messages: PromptMessage[] }): Promise<{ text: string; usage: Usage }> };
  /** The caller's own files. */
  readonly files: HandlerFiles;
  /** The caller's own jobs. */
  readonly jobs: {
    /** Runs this same skill as a job, with these arguments. */
    start(args: object): Promise<Job>;
    list(): Promise<Job[]>;
    get(id: string, options?: { waitMs?: number }): Promise<Job>;
    cancel(id: string): Promise<Job>;
  };
  /** The skills that the caller sees, less this one. */
  readonly skills: {
    /** All of them, or the best matches for a query. */
    list(options?: { query?: string; limit?: number }): Promise<SkillInfo[]>;
    get(name: string): Promise<SkillInfo | undefined>;
    /** Calls one as a model would. If that has to wait for a person, this handler's own call ends there. */
    call<Result = Json>(name: string, args?: object): Promise<Result>;
    /** Keeps a program as a skill of the caller's alone. The caller must have the pack `saved`. */
    save(skill: SkillToSave): Promise<{ replaced: boolean }>;
    delete(name: string): Promise<void>;
  };
  readonly agent: {
    /** A nested run over the caller's skills: with a fresh history, or that of a stored subagent, which goes on. */
    run: ContextRequests["runAgent"];
    /** Stores a subagent, unless there is one with that id. Nothing runs yet. */
    open(opening: AgentOpening): Promise<void>;
    /** It reads the message before its next step. One that was interrupted runs again only after this. */
    send(id: string, message: string): Promise<void>;
    interrupt(id: string): Promise<Subagent>;
    /** Those of a thread. By default, those that were started from where this call was made. */
    list(threadId?: string): Promise<Subagent[]>;
  };
  /** The caller's own threads. */
  readonly threads: {
    get(id: string): Promise<Thread>;
    search(query: string): Promise<ThreadMatch[]>;
    /** One of the caller's calls among those around it, while the call log has it. */
    trace(callId: string): Promise<Trace | undefined>;
    /** A value that is kept with this call's thread, or null. */
    getState<Value = Json>(name: string): Promise<Value | null>;
    /** Null removes it. The model is shown a `reminder` at every step. */
    setState(name: string, value: unknown, options?: { reminder?: string }): Promise<void>;
  };
  /** A person's answer. Until there is one, this throws and the call waits as a job, which is then replayed. */
  readonly ask: (question: string, options?: string[]) => Promise<string>;
  /** Whether writing this file, which is in the workspace, could change what the service runs. */
  readonly isServiceCode: (path: string) => Promise<boolean>;
  /** The paths of the files that the service reads its secrets from, by `NAME_FILE`. */
  readonly secretFiles: () => Promise<string[]>;
}

/** What a handler can have the service do. Everything in and out is JSON, so that it can cross to a worker. */
export interface ContextRequests extends StepRequests, FileRequests {
  log(entry: { level: LogLevel; message: string; fields?: Record<string, unknown> }): void;
  progress(progress: Progress): void;
  call(request: { name: string; args?: object }): Promise<Json>;
  complete(request: { messages: PromptMessage[] }): Promise<{ text: string; usage: Usage }>;
  startJob(request: { args: object }): Promise<Job>;
  listJobs(request: object): Promise<Job[]>;
  getJob(request: { id: string; waitMs?: number }): Promise<Job>;
  cancelJob(request: { id: string }): Promise<Job>;
  runAgent(request: AgentRequest): Promise<{ text: string; stopReason: string; usage: Usage; job?: Job }>;
  openAgent(request: AgentOpening): Promise<void>;
  sendToAgent(request: { id: string; message: string }): Promise<void>;
  interruptAgent(request: { id: string }): Promise<Subagent>;
  listAgents(request: { threadId?: string }): Promise<Subagent[]>;
  listSkills(request: { query?: string; limit?: number }): Promise<SkillInfo[]>;
  getSkill(request: { name: string }): Promise<SkillInfo | undefined>;
  callAsCaller(request: { name: string; args?: object }): Promise<Json>;
  saveSkill(request: SkillToSave): Promise<{ replaced: boolean }>;
  deleteSkill(request: { name: string }): Promise<void>;
  getThread(request: { id: string }): Promise<Thread>;
  searchThreads(request: { query: string }): Promise<ThreadMatch[]>;
  traceCall(request: { id: string }): Promise<Trace | undefined>;
  getState(request: { name: string }): Promise<Json>;
  setState(request: { name: string; value?: unknown; reminder?: string }): Promise<void>;
  ask(question: Question): Promise<string>;
  /** Null if the person declines. */
  askForm(request: Form & Pick<Question, "isHeld">): Promise<JsonObject | null>;
  isServiceCode(request: { path: string }): Promise<boolean>;
  secretFiles(request: object): Promise<string[]>;
}

export type UseService = <Method extends keyof ContextRequests>(
  method: Method,
  params: Parameters<ContextRequests[Method]>[0] & InStep,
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
  readonly #service: UseService;

  constructor(data: ContextData, source: { readonly signal: AbortSignal }, useService: UseService) {
    this.callId = data.callId;
    this.caller = data.caller;
    this.config = data.config;
    this.threadId = data.threadId;
    this.paths = data.paths;
    this.#source = source;
    this.#service = useService;
  }

  #useService<Method extends keyof ContextRequests>(method: Method, params: Parameters<ContextRequests[Method]>[0]) {
    const marked = isInStepOf(this) ? { ...params, inStep: true } : params;
    return this.#service(method, marked as typeof params & InStep);
  }

  get signal() {
    return this.#source.signal;
  }

  get log(): SkillContext["log"] {
    const at = (level: LogLevel) => (message: string, fields?: Record<string, unknown>) =>
      void this.#service("log", { level, message, fields });
    return Object.assign(at("info"), { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") });
  }

  get progress(): SkillContext["progress"] {
    return (done, total, message) => void this.#service("progress", { done, total, message });
  }

  get call(): SkillContext["call"] {
    return ((name: string, args?: object) => this.#useService("call", { name, args })) as SkillContext["call"];
  }

  get step(): SkillContext["step"] {
    const service: StepRequests = {
      beginStep: (request) => this.#useService("beginStep", request),
      endStep: (request) => this.#service("endStep", request),
    };
    return <Result>(name: string, work: () => unknown) => runStep(this, service, name, work) as Promise<Result>;
  }

  get files(): HandlerFiles {
    return handlerFiles({
      openFile: (request) => this.#service("openFile", request),
      readFile: (request) => this.#service("readFile", request),
      beginFile: (request) => this.#service("beginFile", request),
      writeFile: (request) => this.#service("writeFile", request),
      endFile: (request) => this.#useService("endFile", request),
      abandonFile: (request) => this.#service("abandonFile", request),
    });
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
    return {
      run: (request) => this.#useService("runAgent", request),
      open: (opening) => this.#useService("openAgent", opening),
      send: (id, message) => this.#useService("sendToAgent", { id, message }),
      interrupt: (id) => this.#useService("interruptAgent", { id }),
      list: (threadId) => this.#useService("listAgents", { threadId }),
    };
  }

  get skills(): SkillContext["skills"] {
    return {
      list: (options = {}) => this.#useService("listSkills", options),
      get: (name) => this.#useService("getSkill", { name }),
      call: <Result>(name: string, args?: object) =>
        this.#useService("callAsCaller", { name, args }) as Promise<Result>,
      save: (skill) => this.#useService("saveSkill", skill),
      delete: (name) => this.#useService("deleteSkill", { name }),
    };
  }

  get threads(): SkillContext["threads"] {
    return {
      get: (id) => this.#useService("getThread", { id }),
      search: (query) => this.#useService("searchThreads", { query }),
      trace: (id) => this.#useService("traceCall", { id }),
      getState: <Value>(name: string) => this.#useService("getState", { name }) as Promise<Value | null>,
      setState: (name, value, options) => this.#useService("setState", { name, value, reminder: options?.reminder }),
    };
  }

  get ask(): SkillContext["ask"] {
    return (question, options) => this.#useService("ask", { question, options });
  }

  get isServiceCode(): SkillContext["isServiceCode"] {
    return (path) => this.#useService("isServiceCode", { path });
  }

  get secretFiles(): SkillContext["secretFiles"] {
    return () => this.#useService("secretFiles", {});
  }

  get llm(): SkillContext["llm"] {
    return { complete: (request) => this.#useService("complete", request) };
  }
}

export type SkillFunction<Args = JsonObject, Result = unknown, Config = Json | undefined> = (
  args: Args,
  ctx: SkillContext<Config>,
) => Result | Promise<Result>;
