import { computed, signal } from "@preact/signals";
import type { ChatEvent } from "../../agent/events.ts";
import type { ErrorInfo } from "../../core/call/errors.ts";
import type { Job } from "../../core/call/job.ts";
import type { Thread } from "../../core/call/thread.ts";
import { ApiError, api, codeOf, isRefusal, sleep, stream } from "../api.ts";
import { keptAside } from "../aside.ts";
import { isOpen, liveJob, storeJob } from "../jobs/job-store.ts";
import { isPlan, verdictOn } from "../jobs/plan.tsx";
import { t } from "../language.ts";
import { knownSkills, refresh } from "../queries.ts";
import { goTo, route } from "../route.ts";
import { tabValue } from "../session.ts";
import { Attachments } from "./attachments.ts";
import { AwaitedJob } from "./awaited-job.ts";
import { jobsIn, type ShownMessage, withEvent } from "./messages.ts";
import { knownThreadIds } from "./threads.ts";
import { isTakenBy, requestsIn, type Sent, threadStartedBy, type Unsent } from "./unsent.ts";

const POLL_MS = 700;

/** The options for the next turn. */
export interface TurnOptions {
  /** Undefined means all, skills that are added later too. */
  toolIds?: string[];
  agent?: string;
  /** Undefined leaves the thread's mode as it is. */
  plan?: boolean;
}

/** How this tab's last turn ended early. `seen` is what the thread was like afterwards, and it holds until that changes. */
type Ending = ({ stopReason: string } | { error: Error }) & { seen?: string };

const conversations = new Map<string | undefined, Conversation>();
const takeDraft = keptAside("message", () => [...conversations].map(([id, { draft }]) => [`${id}`, draft.value]));

/** One thread and its turn. It outlives its view, so that a turn goes on while the person looks elsewhere. */
export class Conversation {
  /** Undefined until it is loaded. */
  readonly messages = signal<ShownMessage[] | undefined>(undefined);
  readonly loadError = signal<Error | undefined>(undefined);
  readonly ending = signal<Ending | undefined>(undefined);
  readonly unsent = signal<Unsent | undefined>(undefined);
  /** "sending" until the service has taken the message. */
  readonly turn = signal<"none" | "sending" | "here" | "elsewhere">("none");
  readonly draft = signal("");
  readonly attachments = new Attachments();
  readonly choice = signal<TurnOptions>({});
  readonly isPlanning = signal(false);
  readonly awaited: AwaitedJob;
  readonly isDeleted = signal(false);
  /** When its last turn ended. Undefined until it has been read since. */
  readonly #updatedAt = signal<string | undefined>(undefined);
  /** Those of the last turn, which the service reuses when it is resumed. */
  #lastTurn: TurnOptions = {};
  #stop?: AbortController;
  /** Rises with each load and each turn, so that a late answer is dropped. */
  #version = 0;

  private constructor(private id: string | undefined) {
    if (id === undefined) this.messages.value = [];
    this.draft.value = takeDraft(`${id}`) ?? "";
    this.choice.value = this.#savedChoice.get() ?? {};
    this.awaited = new AwaitedJob({
      threadId: () => this.id,
      messagesAtRest: () => (this.turn.value === "none" ? this.messages.value : undefined),
      onEnded: (job, isLatest) => this.#goOnAfter(job, isLatest),
    });
    // A plan that is answered anywhere may end plan mode.
    const openPlans = computed(() => jobsIn(this.messages.value).filter(isPlan).map(liveJob).filter(isOpen).length);
    openPlans.subscribe(() => this.isPlanning.peek() && void this.load());
  }

  /** Without an id, the thread that is about to be started. */
  static of(id: string | undefined): Conversation {
    const conversation = conversations.get(id) ?? new Conversation(id);
    conversations.set(id, conversation);
    return conversation;
  }

  get #savedChoice() {
    return tabValue<TurnOptions>(`choice ${this.id}`);
  }

  choose(change: TurnOptions): void {
    const { plan, ...rest } = { ...this.choice.value, ...change };
    this.choice.value = { ...rest, plan: plan === this.isPlanning.value ? undefined : plan };
    this.#savedChoice.set(this.choice.value);
  }

  /** Loads the thread, and polls while a turn is running on it elsewhere. */
  async load(): Promise<void> {
    if (this.#stop) return;
    const version = ++this.#version;
    try {
      do {
        const thread = await this.#read();
        if (version !== this.#version) return;
        this.loadError.value = undefined;
        this.#settleUnsent(thread);
        if (thread) this.#show(thread);
        if (thread?.isRunning) await sleep(POLL_MS);
      } while (this.turn.value === "elsewhere" && version === this.#version && route.value.id === this.id);
    } catch (error) {
      if (version !== this.#version) return;
      if (this.id !== undefined && codeOf(error) === "NOT_FOUND") this.forget();
      else this.#failLoad(error as Error);
    }
  }

  /** Its thread has been deleted. What was typed for it goes to a new one. */
  forget(): void {
    this.awaited.set(undefined);
    this.messages.value = [];
    this.isDeleted.value = true;
    Conversation.of(undefined).draft.value ||= this.draft.value;
    this.draft.value = "";
  }

  /** A plan on an earlier card was accepted, and no turn has come since. */
  get hasPlanToCarryOut(): boolean {
    const plans = jobsIn(this.messages.value?.slice(0, -1)).filter(isPlan).map(liveJob);
    const since = this.#updatedAt.value;
    if (!since || this.turn.value !== "none" || this.awaited.id.value) return false;
    return plans.some((job) => verdictOn(job)?.accepted && job.updatedAt > since);
  }

  carryOutPlan(): Promise<void> {
    this.choose({ plan: undefined });
    return this.#continue(t("I have accepted your plan. Please carry it out."), undefined);
  }

  send(): Promise<void> {
    return this.#takeTurn({ content: this.draft.value, files: this.attachments.files }, this.#shownPlan);
  }

  /** Resumes the last turn or, with a `text`, says that. */
  goOn(text?: string): Promise<void> {
    return this.#continue(text, this.#shownPlan);
  }

  stop(): void {
    this.#stop?.abort();
  }

  /** A box that is ticked holds, even if the thread has left plan mode meanwhile. */
  get #shownPlan(): boolean | undefined {
    return this.choice.value.plan ?? (this.isPlanning.value || undefined);
  }

  /** Another agent than the turn's own has to be asked. */
  #continue(text: string | undefined, plan: boolean | undefined): Promise<void> {
    const content = text ?? (this.choice.value.agent === this.#lastTurn.agent ? undefined : t("Please go on."));
    return this.#takeTurn(content === undefined ? undefined : { content, files: [] }, plan);
  }

  async #read(): Promise<Thread | undefined> {
    const unsent = this.unsent.peek();
    if (this.id !== undefined) return (await api<{ thread: Thread }>(`/threads/${this.id}`)).thread;
    return unsent && !isRefusal(unsent.error) ? threadStartedBy(unsent) : undefined;
  }

  #requestFor(sent: Sent | undefined, plan: boolean | undefined) {
    const { toolIds, agent } = this.choice.value;
    // On a resumed turn, no list means the last one's.
    const skills = toolIds ?? (!sent && this.#lastTurn.toolIds ? knownSkills()?.map(({ name }) => name) : undefined);
    return {
      message: sent?.content,
      files: sent?.files.length ? sent.files.map(({ fileId }) => fileId) : undefined,
      threadId: this.id,
      plan,
      pause: true,
      toolIds: agent ? undefined : skills,
      agent: agent ?? null,
    };
  }

  async #takeTurn(sent: Sent | undefined, plan: boolean | undefined): Promise<void> {
    if (this.#stop) return;
    const before = { position: requestsIn(this.messages.value).length, earlierThreads: knownThreadIds() };
    this.#version++;
    this.#stop = new AbortController();
    this.awaited.set(undefined);
    this.ending.value = this.unsent.value = undefined;
    this.turn.value = "sending";
    const { signal } = this.#stop;
    let isDone = false;
    try {
      await stream("/chat", { body: this.#requestFor(sent, plan), signal }, (name, data) => {
        const { error } = (data ?? {}) as { error?: ErrorInfo };
        if (name === "error" && error) throw new ApiError(error.code, error.message, { error });
        isDone ||= name === "done";
        if (name !== "open") this.#handleEvent(data as ChatEvent, sent);
      });
      if (!isDone) throw new ApiError("OFFLINE", t("The connection was lost before the answer ended."));
    } catch (thrown) {
      const error = signal.aborted ? undefined : (thrown as Error);
      if (sent?.content === this.draft.value && this.turn.value === "sending") {
        // The request may still be on its way.
        if (!isRefusal(error)) await sleep(POLL_MS);
        this.unsent.value = { ...sent, ...before, error, isCertain: isRefusal(error) };
      } else this.ending.value = error ? { error } : { stopReason: "cancelled" };
    }
    this.#stop = undefined;
    this.turn.value = "none";
    void refresh("threads");
    await this.load();
  }

  /** By the next reading another client may have gone on, so the thread as it is shown stands for how the turn left it. */
  #failLoad(error: Error): void {
    this.loadError.value = error;
    const ending = this.ending.peek();
    if (ending) this.ending.value = { ...ending, seen: ending.seen ?? `${this.messages.peek()?.length}` };
  }

  #settleUnsent(thread: Thread | undefined): void {
    const unsent = this.unsent.peek();
    if (!unsent) return;
    const isTaken = thread !== undefined && isTakenBy(thread, unsent);
    this.unsent.value = isTaken ? undefined : { ...unsent, isCertain: true };
    if (isTaken) this.#begin(thread.id, unsent);
  }

  #goOnAfter(job: Job, isLatest: boolean): void {
    const { accepted, feedback } = verdictOn(job) ?? {};
    if (accepted) this.choose({ plan: undefined });
    if (isLatest) void this.#continue(undefined, this.choice.value.plan);
    // The turn of an earlier card is over, so the model has to be told.
    else if (accepted) void this.carryOutPlan();
    else if (feedback) void this.goOn(feedback);
  }

  #show({ messages, isRunning, toolIds, agent, plan, updatedAt }: Thread): void {
    this.#updatedAt.value = updatedAt;
    // A stopped answer is stored only when the turn ends, so until then the one on the screen is more complete.
    if (!isRunning || messages.length >= (this.messages.value?.length ?? 0)) this.messages.value = messages;
    if (!isRunning && this.turn.value === "elsewhere") this.#dropConflicts();
    this.turn.value = isRunning ? "elsewhere" : "none";
    this.isPlanning.value = plan === true;
    this.#lastTurn = { toolIds, agent };
    if (!this.#savedChoice.get()) this.choice.value = { toolIds, agent };
    const ending = this.ending.peek();
    const seen = isRunning ? undefined : `${messages.length}`;
    if (ending) this.ending.value = (ending.seen ?? seen) === seen ? { ...ending, seen } : undefined;
  }

  /** The turn that stood in their way has ended. */
  #dropConflicts(): void {
    const [unsent, ending] = [this.unsent.peek(), this.ending.peek()];
    if (unsent && codeOf(unsent.error) === "CONFLICT") this.unsent.value = { ...unsent, error: undefined };
    if (ending && "error" in ending && codeOf(ending.error) === "CONFLICT") this.ending.value = undefined;
  }

  #handleEvent(event: ChatEvent, sent: Sent | undefined): void {
    if (event.type === "start") {
      this.#begin(event.threadId, sent);
      this.turn.value = "here";
      if (sent) this.messages.value = [...(this.messages.value ?? []), { role: "user", ...sent }];
    }
    if (event.type === "paused") storeJob(event.job);
    if (event.type === "done") {
      this.awaited.setAnew(event.job?.id);
      this.isPlanning.value = event.plan === true;
      this.ending.value = { stopReason: event.stopReason };
    }
    this.messages.value = withEvent(this.messages.value ?? [], event);
  }

  /** The service has taken the request. */
  #begin(threadId: string, sent: Sent | undefined): void {
    const isNew = this.id === undefined;
    if (isNew) this.#savedChoice.set(undefined);
    this.id = threadId;
    this.#updatedAt.value = undefined;
    this.#lastTurn = this.choice.value;
    this.isPlanning.value = this.choice.value.plan ?? this.isPlanning.value;
    this.choose({ plan: undefined });
    if (this.draft.value === sent?.content) this.draft.value = "";
    this.attachments.remove(({ file }) => file !== undefined && sent?.files.includes(file) === true);
    if (!isNew) return;
    conversations.delete(undefined);
    conversations.set(threadId, this);
    if (route.value.view === "chat" && !route.value.id) goTo(`#/chat/${threadId}`, { replaces: true });
    void refresh("threads");
  }
}
