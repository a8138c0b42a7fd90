import { type ChatRequest, chat } from "../agent/chat.ts";
import { deleteThread } from "../agent/delete-thread.ts";
import { readThread } from "../agent/read-thread.ts";
import { type RouteRequest, route } from "../agent/route.ts";
import type { CodeDefinition } from "../catalog/registered-skills.ts";
import type { CallRequest } from "../core/call/call.ts";
import type { CallResult } from "../core/call/call-result.ts";
import { DispatchError } from "../core/call/errors.ts";
import { chunksOf, consuming } from "../core/call/handler-files.ts";
import type { HookFields, HookFunction } from "../core/call/hook.ts";
import { Hook, HookCode } from "../core/call/hook.ts";
import { ASYNC, DIRECT } from "../core/call/mode.ts";
import { frozenCaller, LOCAL_CALLER } from "../core/call/origin.ts";
import type { Requester } from "../core/call/requester.ts";
import { tracing } from "../core/call/tracing.ts";
import { type Filter, unmatchedPatterns } from "../core/registry/filter.ts";
import { Scope } from "../core/registry/scope.ts";
import { type ToolFormat, toolsAs } from "../core/registry/tools.ts";
import { isTriggerName, KEPT_FOR_TRIGGERS } from "../core/registry/trigger.ts";
import type { ToolsChange } from "../core/registry/view.ts";
import { infoOf } from "../files/files.ts";
import { decisionFilterShape, jobFilterShape } from "../jobs/requests.ts";
import { fieldsAsJson, shapeErrors } from "../manifest/shape.ts";
import type { JsonObject } from "../util/json.ts";
import type {
  AsCaller,
  CallEvent,
  CallOptions,
  ChatOptions,
  Dispatcher,
  DispatcherOptions,
  HookDefinition,
  JobControl,
  RequestOptions,
  SkillScope,
} from "./api.ts";
import { Service } from "./service.ts";

function callerOf({ caller }: AsCaller = {}) {
  if (!caller) return LOCAL_CALLER;
  if (isTriggerName(caller.name)) throw new DispatchError("FORBIDDEN", KEPT_FOR_TRIGGERS);
  return frozenCaller({ name: caller.name, admin: caller.admin, claims: caller.claims as JsonObject });
}

const withoutCaller = ({ caller: _, ...rest }: AsCaller = {}) => rest;

const asRequest = (request: string | object) => (typeof request === "string" ? { message: request } : request);

/** Throws for a malformed definition, since a slip in `skills` could leave a skill without its policy. */
function hookFromCode(hook: HookFunction | HookDefinition): Hook {
  const { run, ...rest } = typeof hook === "function" ? { run: hook } : hook;
  const fields = fieldsAsJson(rest);
  const mistakes = shapeErrors({ skills: [], hooks: [{ ...fields, entry: "run" }] }).map(({ message }) => message);
  if (typeof run !== "function") mistakes.push('It must be a function, or have one as "run".');
  if (mistakes.length > 0) throw new TypeError(`Cannot use this hook: ${mistakes.join(" ")}`);
  const code = { pointer: "/run", load: async () => run.bind(hook) };
  return new Hook(new HookCode(`The hook ${run.name || "that use() was given"}`, code), fields);
}

/** The library's surface. What it hands out is a copy, so that a caller cannot change what others see. */
class LibraryScope implements SkillScope {
  readonly #service: Service;
  readonly #scope: Scope;
  /** With the saved skills of the default caller, for the members that take no other. */
  readonly #local: Scope;

  constructor(service: Service, scope: Scope) {
    this.#service = service;
    this.#scope = scope;
    this.#local = service.registry.followSaved(scope, LOCAL_CALLER);
  }

  async call<Result>(name: string, args?: unknown, options: CallOptions = {}) {
    const { scope, origin, signal } = this.#requester(options);
    const { repair, onProgress, idempotencyKey, async } = options;
    const author = repair ? "model" : "program";
    const mode = async ? ASYNC : DIRECT;
    const request: CallRequest = { origin, signal, view: scope.view(), author, onProgress, idempotencyKey, mode };
    return this.#service.pipeline.call(String(name), args, request) as Promise<CallResult<Result>>;
  }

  list() {
    return structuredClone(this.#local.view().list());
  }

  get(name: string) {
    return structuredClone(this.#local.view().skill(name)?.info);
  }

  schemas() {
    return this.list().map(({ name, description, parameters }) => ({ name, description, parameters }));
  }

  tools(format: ToolFormat) {
    return structuredClone(toolsAs(this.#local.view().families, format));
  }

  async route(request: string | RouteRequest, options: RequestOptions = {}) {
    return route(this.#service, asRequest(request), await this.#withSaved(options));
  }

  async search(query: string, options: { limit?: number } & AsCaller = {}) {
    const { scope } = await this.#withSaved(options);
    return structuredClone(await this.#service.findSkills(scope, query, options.limit));
  }

  async chat(request: string | ChatRequest, options: ChatOptions = {}) {
    return chat(this.#service, asRequest(request), await this.#withSaved(options), options.onEvent);
  }

  register(definition: object) {
    return this.#service.catalog.registered.add(this.#scope.layer, definition as CodeDefinition);
  }

  restrict(filter: Filter) {
    const stray = Object.keys(filter).find((key) => key !== "allow" && key !== "deny");
    if (stray) throw new TypeError(`A filter has "allow" and "deny", not "${stray}".`);
    const known = [...this.#service.registry.root.layer.families(), ...this.#scope.view().families];
    for (const { message } of unmatchedPatterns(filter, known)) this.#service.log.warn(`restrict(): ${message}`);
    return this.#scope.restrict(filter);
  }

  scope(name?: string): SkillScope {
    const { registry, reloader } = this.#service;
    if (name === undefined) return new LibraryScope(this.#service, new Scope(this.#scope));

    if (this.#scope !== registry.root) throw new Error("Only the dispatcher itself can open a scope of the manifest.");

    return new LibraryScope(this.#service, new Scope(reloader.scope(name).for({ admin: false })));
  }

  on(event: "tools/change", listener: (change: ToolsChange) => void) {
    if (event === "tools/change") return this.#local.onChange(listener);
    throw new TypeError(`There is no event "${event}" here. Listen to "tools/change", or on the dispatcher to "call".`);
  }

  async #withSaved(options: RequestOptions): Promise<Requester> {
    const requester = this.#requester(options);
    const scope = this.#service.registry.withSaved(requester.scope, requester.origin.caller);
    await scope.refresh();
    return { ...requester, scope };
  }

  #requester(options: RequestOptions): Requester {
    const origin = { caller: callerOf(options), routingKey: options.routingKey, trace: tracing.tracer?.active() };
    return { origin, scope: this.#scope.for(origin.caller), signal: options.signal };
  }
}

export class LibraryDispatcher extends LibraryScope implements Dispatcher {
  readonly jobs: JobControl;
  readonly files: Dispatcher["files"];
  readonly threads: Dispatcher["threads"];
  readonly saved: Dispatcher["saved"];
  readonly feedback: Dispatcher["feedback"];
  readonly #service: Service;

  constructor(service: Service) {
    super(service, service.registry.root);
    this.#service = service;
    this.threads = {
      list: async (options) =>
        service.threads.list(callerOf(options), { limit: options?.limit, before: options?.before }),
      get: async (id, options) => readThread(service.threads, callerOf(options), id),
      delete: async (id, options) => deleteThread(service, callerOf(options), id),
    };
    const { jobs, feedback, files } = service;
    this.files = {
      create: ({ name, contentType }, source, options) =>
        consuming(source, () => files.create({ caller: callerOf(options) }, { name, contentType }, chunksOf(source))),
      async open(id, options) {
        const row = await files.readable(callerOf(options), id);
        return Object.assign(await files.download(row), infoOf(row));
      },
      async get(id, options) {
        const caller = callerOf(options);
        return files.referenceTo(await files.readable(caller, id), { caller });
      },
      delete: async (id, options) => files.delete(callerOf(options), id),
    };
    this.feedback = {
      add: async (examples, options) => feedback.add(callerOf(options), { examples }),
      list: async (options) => structuredClone(await feedback.list(callerOf(options), options)),
      async generate({ signal, onProgress, ...options } = {}) {
        const { generateRequests } = await import("../search/generate.ts");
        return generateRequests(service, callerOf(options), withoutCaller(options), {
          signal,
          onProgress,
        });
      },
      remove: async (which, options) => feedback.remove(callerOf(options), which),
    };
    this.saved = {
      list: async (options) => (await service.savedSkills()).list(callerOf(options), withoutCaller(options)),
      delete: async (id, options) => (await service.savedSkills()).delete(callerOf(options), id),
    };
    this.jobs = {
      list: async (options) => jobs.list(callerOf(options), jobFilterShape.parse(withoutCaller(options))),
      decisions: async (options) =>
        jobs.decisions(callerOf(options), decisionFilterShape.parse(withoutCaller(options))),
      get: async (id, options) => jobs.get(callerOf(options), id, options),
      approve: async (id, options) => jobs.decide(callerOf(options), id, true, withoutCaller(options)),
      deny: async (id, options) => jobs.decide(callerOf(options), id, false, withoutCaller(options)),
      denyAll: async (which, options) => jobs.denyAll(callerOf(options), { ...which, reason: options?.reason }),
      cancel: async (id, options) => jobs.cancel(callerOf(options), id, withoutCaller(options)),
      answer: async (id, answer, options) => jobs.answer(callerOf(options), id, { answer, askedAt: options?.askedAt }),
      resume: async (id, how, options) => jobs.resume(callerOf(options), id, how),
      signal: async (name, body, options) => jobs.signal(callerOf(options), name, body, options?.idempotencyKey),
    };
  }

  /** For the other surfaces. */
  static serviceOf(dispatcher: Dispatcher): Service {
    if (dispatcher instanceof LibraryDispatcher) return dispatcher.#service;
    throw new TypeError("Expected the dispatcher that createDispatcher() gives. Did you await it?");
  }

  use<Config>(hook: HookFunction<Config> | HookDefinition<Config>) {
    const { registry, log } = this.#service;
    const undo = registry.hooks.use(hookFromCode(hook as HookFunction | HookDefinition));
    const { skills } = hook as HookFields;
    for (const { message } of unmatchedPatterns({ skills }, registry.allFamilies())) log.warn(`use(): ${message}`);
    return undo;
  }

  override on(event: "tools/change" | "call", listener: (event: never) => unknown) {
    if (event !== "call") return super.on(event, listener as (change: ToolsChange) => void);
    return this.#service.pipeline.finished.add(({ call, result, durationMs }) => {
      const heard: CallEvent = {
        skill: result.skill,
        caller: call.request.origin.caller,
        result: structuredClone(result),
        durationMs,
      };
      return listener(heard as never);
    });
  }

  check() {
    return this.#service.reloader.problems({ deep: true });
  }

  ready() {
    return this.#service.registry.whenListed();
  }

  async reload() {
    await this.#service.reloader.reload();
    await this.#service.savedSkills.value;
  }

  close() {
    return this.#service.close();
  }
}

/** Loads a manifest. Throws an error that lists every problem, also as `problems`, if it is malformed. */
export async function createDispatcher(options: DispatcherOptions = {}): Promise<Dispatcher> {
  const service = await Service.start(options);
  service.reloader.reportAfterStart();
  // `list` cannot wait for the database.
  await service.registry.withSaved(service.registry.root, LOCAL_CALLER).refresh();
  return new LibraryDispatcher(service);
}
