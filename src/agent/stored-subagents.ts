import { randomUUID } from "node:crypto";
import type { Call } from "../core/call/call.ts";
import type { AgentOpening } from "../core/call/context.ts";
import { DispatchError, SkillError } from "../core/call/errors.ts";
import { awaitsPerson } from "../core/call/job.ts";
import type { Caller } from "../core/call/origin.ts";
import { hasWriteOnlyValues } from "../core/call/private-texts.ts";
import type { Subagent } from "../core/call/thread.ts";
import { needsEncryption } from "../jobs/encryption.ts";
import { isId } from "../store/store.ts";
import type { ThreadChanges } from "../store/thread-changes.ts";
import { type ThreadValues, threadDeleted } from "../store/thread-values.ts";
import { ThreadBusy, type Threads } from "../store/threads.ts";
import { onAbort } from "../util/async.ts";
import { defined } from "../util/json.ts";
import { clip } from "../util/text.ts";
import { agentFor, requireAgentDepthLeft } from "./agent.ts";
import { emptyRun, type RunResult } from "./events.ts";
import { releaseSlotOf } from "./follow-job.ts";
import { type AgentParts, runAgent } from "./loop.ts";
import { type AgentThread, onWaitFor, threadFor } from "./thread.ts";
import { ThreadState } from "./thread-state.ts";
import { type Entry, Transcript } from "./transcript.ts";

const STOP_WAIT_MS = 5000;
const MAX_UNREAD = 100;
const MAX_KEPT_ANSWER = 200_000;
const [SKILLS, STATUS, INTERRUPTED, INBOX] = ["skills", "status", "interrupted", "inbox/"];

type Parts = AgentParts & { threads: Threads<Entry> };
type Status = Pick<Subagent, "state" | "text" | "job">;
type Turn = Awaited<ReturnType<Threads<Entry>["beginTurn"]>>;

const newMessageKey = () => `${INBOX}${Date.now()}-${`${process.hrtime.bigint()}`.padStart(20, "0")}-${randomUUID()}`;
const unreadIn = (values: Map<string, unknown>) =>
  [...values].filter(([key]) => key.startsWith(INBOX)) as [string, string][];

const withoutRun = ({ state, text = "", job }: Status): RunResult => ({
  ...emptyRun(),
  ...defined({ text, stopReason: state, job }),
});

const isInEncryptedJob = (call?: Call): boolean =>
  call !== undefined && ((call.runningJob !== undefined && needsEncryption(call)) || isInEncryptedJob(call.parent));

/** Whether what this call tells a subagent may repeat a `writeOnly` value. */
const mayPassWriteOnly = (call: Call) => hasWriteOnlyValues(call) || isInEncryptedJob(call);

/** A conversation up to the message whose calls are being made. */
function soFar(entries: Entry[]): Entry[] {
  const last = entries.findLastIndex(({ role }) => role !== "tool");
  const message = entries[last];
  const settled = message?.role === "assistant" && message.calls ? entries.slice(0, last) : entries;
  return [...settled, { role: "assistant", content: "I will have a copy of myself do a part of this." }];
}

/**
 * Subagents whose conversations are stored, so that any process can go on with them. Every message goes by an inbox, and a
 * run works until that is empty. So of several runs for one subagent, it does not matter which comes first.
 */
export class StoredSubagents {
  constructor(private readonly parts: Parts) {}

  async open(call: Call, { id, prompt, skills, fork }: AgentOpening): Promise<void> {
    const { threads } = this.parts;
    const { caller, subagentId, threadId } = call.origin;
    const parentId = subagentId ?? threadId;
    if (!isId(id)) throw new SkillError("A subagent's id is a UUID, such as that of a call or a job.");
    if (fork && !parentId) throw new SkillError("There is no conversation to start from outside a chat.");
    requireAgentDepthLeft(call);
    if (parentId) await threads.find(caller, parentId);
    const entries = fork && parentId ? soFar((await threads.read(caller, parentId)).entries) : [];
    const values = {
      [SKILLS]: skills ?? null,
      [newMessageKey()]: fork ? `You are that copy. Do only this, and report back:\n${prompt}` : prompt,
    };
    await threads.open(caller, {
      id,
      parentId,
      title: prompt,
      entries,
      values,
      holdsWriteOnly: mayPassWriteOnly(call),
    });
  }

  async send(call: Call, id: string, message: string): Promise<void> {
    const { caller } = call.origin;
    const { values } = await this.#find(caller, id);
    if (unreadIn(await values.all()).length >= MAX_UNREAD)
      throw new SkillError(`That subagent has ${MAX_UNREAD} unread messages. Wait for it, or interrupt it.`);
    if (mayPassWriteOnly(call)) await this.parts.threads.encrypt(caller, id);
    await values.set(newMessageKey(), message);
    await values.remove(INTERRUPTED);
  }

  async list(caller: Caller, parentId: string | null): Promise<Subagent[]> {
    if (parentId !== null) await this.parts.threads.find(caller, parentId);
    const summaries = await this.parts.threads.list(caller, { parentId });
    return Promise.all(summaries.map(({ id }) => this.#describe(caller, id)));
  }

  /** Stops its run, and drops its unread messages and any call that waits for a person. */
  async interrupt(caller: Caller, id: string): Promise<Subagent> {
    const { threads, jobs } = this.parts;
    const { values } = await this.#find(caller, id);
    await values.set(INTERRUPTED, true);
    for (const [key] of unreadIn(await values.all())) await values.remove(key);
    threads.changes.announce(caller);
    const patience = AbortSignal.timeout(STOP_WAIT_MS);
    const hasStopped = async () => !(await this.#find(caller, id)).isRunning || patience.aborted || undefined;
    await threads.changes.until(caller, patience, hasStopped);
    const transcript = new Transcript((await threads.read(caller, id)).entries);
    // It may have ended in the meantime.
    for (const jobId of transcript.pendingJobIds()) await jobs.cancel(caller, jobId).catch(() => {});
    return this.#describe(caller, id);
  }

  /** Waits for any other run of it to end, and then does what is left to do. */
  async run(call: Call, id: string, isReplayable: boolean): Promise<RunResult> {
    const turn = await this.#take(call, id, onWaitFor(call, isReplayable) === "stay");
    if ("state" in turn) return withoutRun(turn);
    try {
      const transcript = new Transcript(turn.entries, turn.append);
      const values = await turn.values.all();
      const last = transcript.lastMessage;
      const hasAnswered = last?.role === "assistant" && !last.calls && unreadIn(values).length === 0;
      if (values.has(INTERRUPTED)) return withoutRun({ state: "cancelled" });
      if (hasAnswered) return withoutRun({ state: "done", text: last.content });
      const toolIds = (values.get(SKILLS) as string[] | null) ?? undefined;
      return await this.#work(call, turn, {
        ...threadFor(call, transcript, isReplayable),
        id,
        isStored: true,
        toolIds,
      });
    } finally {
      await turn.release();
      this.parts.threads.changes.announce(call.origin.caller);
    }
  }

  async #work(call: Call, { id, values }: Turn, thread: AgentThread): Promise<RunResult> {
    const { caller, threadId } = call.origin;
    const { changes } = this.parts.threads;
    let noting: Promise<unknown> = Promise.resolve();
    const note = (status: Status) => {
      noting = noting.then(() => values.set(STATUS, status)).catch(() => {});
      if (status.job) void noting.then(() => changes.announce(caller));
    };
    const emit: AgentThread["emit"] = (event) => {
      if (event.type === "paused") note({ state: event.job.state, job: event.job });
      if (event.type === "result" && event.job) note({ state: "running" });
      thread.emit(event);
    };
    const takeMessages = async () => {
      const unread = unreadIn(await values.all());
      for (const [key, content] of unread) {
        await thread.transcript.add({ role: "user", content });
        await values.remove(key);
      }
      return unread.length > 0;
    };
    const chat = threadId && new ThreadState((await this.parts.threads.find(caller, threadId)).values);
    // Its goal is its own, but its chat may enter plan mode while it works.
    const promptState = async () => ({
      ...(await new ThreadState(values).promptState()),
      isPlanning: chat ? (await chat.promptState()).isPlanning : false,
    });
    const { signal, stopWatching } = untilInterrupted(call, values, changes);
    note({ state: "running" });
    try {
      const agent = agentFor(call, this.parts.registry);
      const origin = { ...agent.origin, subagentId: id };
      const run = await runAgent(
        this.parts,
        { ...agent, origin, signal },
        { ...thread, emit, promptState, takeMessages },
      );
      note({ state: run.stopReason, text: clip(run.text, MAX_KEPT_ANSWER), job: run.job });
      return run;
    } catch (error) {
      note({ state: "failed" });
      throw error;
    } finally {
      stopWatching();
      await noting;
    }
  }

  /** Gives the status in place of the turn where the run that has it waits for a person, and this caller cannot. */
  async #take(call: Call, id: string, waits: boolean): Promise<Turn | Status> {
    const { threads, jobs } = this.parts;
    const { caller, subagentId } = call.origin;
    if (id === subagentId && !call.runningJob) throw new SkillError("A subagent cannot wait for itself.");
    const { values } = await this.#find(caller, id);
    let announced: string | undefined;
    let takeSlot: (() => void) | undefined;
    const tryToTake = async () => {
      const turn = await threads.beginTurn(caller, id, "").catch((error) => {
        if (!(error instanceof ThreadBusy)) throw error;
      });
      if (turn) return turn;
      takeSlot ??= releaseSlotOf(call);
      const status = await values.get<Status>(STATUS);
      const job = status?.job && (await jobs.get(caller, status.job.id));
      if (!job || !awaitsPerson(job)) return undefined;
      if (!waits) return { state: job.state, job };
      if (job.id !== announced) call.request.onPause?.(job);
      announced = job.id;
      return undefined;
    };
    return threads.changes.until<Turn | Status>(caller, call.lifetime.signal, tryToTake).finally(() => takeSlot?.());
  }

  async #find(caller: Caller, id: string) {
    const thread = await this.parts.threads.find(caller, id).catch((error) => {
      if (error.code !== "NOT_FOUND") throw error;
    });
    if (thread?.isSubagent) return thread;
    throw new SkillError(`There is no subagent "${clip(id, 40)}". List them to see which there are.`);
  }

  async #describe(caller: Caller, id: string): Promise<Subagent> {
    const { values, isRunning, isSubagent: _, ...summary } = await this.#find(caller, id);
    const all = await values.all();
    const status = (all.get(STATUS) as Status | undefined) ?? { state: "queued" };
    if (isRunning) return { ...summary, ...(status.job ? status : { state: "running" }) };
    // A run that is said to be under way, and that nobody holds, was cut off.
    if (all.has(INTERRUPTED) || status.state === "running") return { ...summary, state: "interrupted" };
    return { ...summary, ...(unreadIn(all).length > 0 && !status.job ? { state: "queued" } : status) };
  }
}

function untilInterrupted({ origin, lifetime }: Call, values: ThreadValues, changes: ThreadChanges) {
  const stop = new AbortController();
  const { signal } = lifetime;
  const unfollow = onAbort(signal, () => stop.abort(signal.reason));
  const look = async () => {
    if (await values.get(INTERRUPTED)) stop.abort(new DispatchError("CANCELLED", "The subagent was interrupted."));
    else if ((await values.get(SKILLS)) === undefined) stop.abort(threadDeleted());
  };
  const unwatch = changes.watch(origin.caller, () => void look().catch(() => {}));
  // An interruption may have come since the run last looked.
  void look().catch(() => {});
  const stopWatching = () => {
    unwatch();
    unfollow();
  };
  return { signal: stop.signal, stopWatching };
}
