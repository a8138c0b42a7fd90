import { agentFor } from "../agent/agent.ts";
import { runAsAgent } from "../agent/agent-skill.ts";
import { callersSkills } from "../agent/callers-skills.ts";
import { ChosenCalls } from "../agent/chosen-calls.ts";
import { runAgent } from "../agent/loop.ts";
import { readThread } from "../agent/read-thread.ts";
import { StoredSubagents } from "../agent/stored-subagents.ts";
import { type SuspendParts, suspendFor } from "../agent/suspend.ts";
import { newTranscript, threadFor } from "../agent/thread.ts";
import { ThreadState } from "../agent/thread-state.ts";
import type { Entry } from "../agent/transcript.ts";
import type { Call, CallServices } from "../core/call/call.ts";
import type { AgentRequest, InStep } from "../core/call/context.ts";
import { SkillError } from "../core/call/errors.ts";
import type { Job } from "../core/call/job.ts";
import type { Trace } from "../core/call/thread.ts";
import { toJson } from "../core/values/json-value.ts";
import type { Threads } from "../store/threads.ts";
import type { CallHistory } from "../telemetry/call-history.ts";
import type { LoggedCall } from "../telemetry/call-log.ts";
import { defined } from "../util/json.ts";
import { journaled } from "./journaled-services.ts";

export type AgentServiceParts = SuspendParts & { threads: Threads<Entry>; callHistory: CallHistory };

const DEFAULT_MATCHES = 20;

async function stateOf({ threads }: AgentServiceParts, { origin }: Call): Promise<ThreadState> {
  const id = origin.subagentId ?? origin.threadId;
  if (id === undefined) throw new SkillError("This works only in a chat, since it is kept with the thread.");
  return new ThreadState((await threads.find(origin.caller, id)).values);
}

async function trace({ callHistory, registry }: AgentServiceParts, call: Call, id: string): Promise<Trace | undefined> {
  const family = await callHistory.treeOf(id);
  const own = family?.lines.find(({ event }) => !event) ?? family?.lines[0];
  if (!family || own?.caller !== call.origin.caller.name) return undefined;
  const visible = registry.withSaved(registry.scopeOf(call.origin.caller), call.origin.caller).view();
  const shown = ({ id, parentId, skill, outcome, time, durationMs }: LoggedCall) =>
    defined({ id, parentId, skill: visible.find(skill) ? skill : "an inner skill", outcome, time, durationMs });
  return { call: shown(own), parents: family.parents.map(shown), children: family.children.map(shown) };
}

const isResumable = (request: AgentRequest & InStep) =>
  !("prompt" in request) && request.resumable === true && !request.inStep;

/** The job that the call is to be suspended for, if its agent stopped at one. */
const suspendsFor = (call: Call, request: AgentRequest, { job }: { job?: Job }) =>
  isResumable(request) && call.maySuspend ? job : undefined;

/** The part of `ctx` that an agent's tools need: the caller's skills, subagents and threads. */
export function agentServices(service: AgentServiceParts) {
  const subagents = new StoredSubagents(service);
  const chosen = new WeakMap<Call, ChosenCalls>();

  async function visibleTo(call: Call) {
    const { registry } = service;
    const { caller } = call.origin;
    await registry.saved?.of(caller).catchUp(registry.scopeOf(caller).view());
    return callersSkills(call, registry, true);
  }

  async function runNested(call: Call, request: AgentRequest) {
    const onNewThread = ({ prompt, skills }: { prompt: string; skills?: string[] }) =>
      runAgent(service, agentFor(call, service.registry), {
        ...threadFor(call, newTranscript(prompt), false),
        toolIds: skills?.map((name) => call.presentName(name)),
      });
    const { text, stopReason, usage, job } =
      "prompt" in request ? await onNewThread(request) : await subagents.run(call, request.id, isResumable(request));
    return defined({ text, stopReason, usage, job });
  }
  // A run that suspends its call has not ended, so the replay has to come to it again.
  const runOnce = journaled(
    "runAgent",
    runNested,
    () => "ctx.agent.run",
    (call, request, run) => !suspendsFor(call, request, run),
  );

  return {
    runAsAgent: (call) => runAsAgent(service, call),
    async runAgent(call, request) {
      const run = await runOnce(call, request);
      const job = suspendsFor(call, request, run);
      if (job) await suspendFor(service, call, job);
      return run;
    },
    openAgent: (call, opening) =>
      subagents.open(call, { ...opening, skills: opening.skills?.map((name) => call.presentName(name)) }),
    sendToAgent: (call, { id, message }) => subagents.send(call, id, message),
    interruptAgent: ({ origin }, { id }) => subagents.interrupt(origin.caller, id),
    listAgents: ({ origin }, { threadId }) =>
      subagents.list(origin.caller, threadId ?? origin.subagentId ?? origin.threadId ?? null),
    async listSkills(call, { query, limit }) {
      const view = await visibleTo(call);
      const found = query ? await (await service.search()).rank(view, query, limit ?? DEFAULT_MATCHES) : view;
      return structuredClone(found.families.slice(0, limit).map(({ stable }) => stable.info));
    },
    getSkill: async (call, { name }) => structuredClone((await visibleTo(call)).skill(call.presentName(name))?.info),
    callAsCaller(call, { name, args }) {
      const calls = chosen.get(call) ?? new ChosenCalls(service, call);
      chosen.set(call, calls);
      return calls.call(call.presentName(name), args);
    },
    getThread: ({ origin }, { id }) => readThread(service.threads, origin.caller, id),
    searchThreads: async ({ origin }, { query }) =>
      (await import("../agent/search-threads.ts")).searchThreads(service.threads, origin.caller, query),
    traceCall: (call, { id }) => trace(service, call, id),
    getState: async (call, { name }) => (await stateOf(service, call)).get(name),
    setState: async (call, { name, value, reminder }) =>
      (await stateOf(service, call)).set(name, toJson(value), reminder),
  } satisfies Partial<CallServices>;
}
