import type { CallResult } from "../core/call/call-result.ts";
import { hasEnded } from "../core/call/job.ts";
import type { ChatCall } from "../core/call/thread.ts";
import type { Stop } from "../core/call/waiting.ts";
import type { FileInfo } from "../core/values/file.ts";
import type { AssistantMessage, Message, ToolCall } from "../llm/types.ts";

/** A call has an entry from the moment that it starts, and a later entry for the same call replaces the earlier. */
export type Entry =
  | { role: "user"; content: string; images?: string[]; files?: FileInfo[]; toolIds?: string[]; agent?: string }
  | (AssistantMessage & { isStopped?: true; stopReason?: string })
  | { role: "tool"; callId: string; content: string; isCut?: true; images?: string[]; call: ChatCall; stop?: Stop };

export type ToolEntry = Entry & { role: "tool" };

const GO_ON = "Your answer was cut off there. Go on from where it stopped.";
const NOT_RUN = "CANCELLED: This call was not run.";

const withAttachments = ({ content, files = [] }: Entry & { role: "user" }) =>
  [content, ...files.map((file) => `[Attached file: ${JSON.stringify(file)}]`)].join("\n");

/** A conversation. Whatever moment it was cut off at, it gives a history that providers accept. */
export class Transcript {
  constructor(
    readonly entries: Entry[] = [],
    private readonly save: (entry: Entry, holdsWriteOnly: boolean) => Promise<void> = async () => {},
  ) {}

  async add(entry: Entry, holdsWriteOnly = false): Promise<void> {
    await this.save(entry, holdsWriteOnly);
    this.entries.push(entry);
  }

  get request() {
    return this.entries.findLast((entry) => entry.role === "user");
  }

  /** What the user or the model last said. */
  get lastMessage() {
    return this.entries.findLast((entry) => entry.role !== "tool");
  }

  /** The model's replies since the last request, unless it has answered that. */
  get stepsTaken(): number {
    const replies = this.entries
      .slice(this.entries.indexOf(this.request as Entry) + 1)
      .filter((entry) => entry.role === "assistant");
    return replies.at(-1)?.calls ? replies.length : 0;
  }

  results(): Map<string, ToolEntry> {
    return new Map(this.entries.flatMap((entry) => (entry.role === "tool" ? [[entry.callId, entry]] : [])));
  }

  /** The calls of the model's last message that have not begun, or that wait. */
  openCalls(): ToolCall[] {
    const last = this.lastMessage;
    const results = this.results();
    const calls = (last?.role === "assistant" && last.calls) || [];
    return calls.filter(({ id }) => !results.has(id) || isPending(results.get(id)?.call));
  }

  /** The jobs that the calls of the model's last message wait for. */
  pendingJobIds(): string[] {
    const results = this.results();
    return this.openCalls().flatMap(({ id }) => results.get(id)?.call.job?.id ?? []);
  }

  /** The latest messages that fit in `budget` characters. A call and its results stay or go together. */
  history(budget: number): Message[] {
    const [results, request] = [this.results(), this.request];
    const groups: Message[][] = [];
    let room = budget - (request?.content.length ?? 0);
    let isThisTurn = true;
    for (const entry of this.entries.toReversed()) {
      if (entry.role === "tool") continue;
      const group: Message[] =
        entry.role === "user" ? [{ role: "user", content: withAttachments(entry), images: entry.images }] : [entry];
      const answers = (entry.role === "assistant" && entry.calls?.map(({ id }) => ({ id, ...results.get(id) }))) || [];
      for (const { id, content = NOT_RUN } of answers) group.push({ role: "tool", callId: id, content });
      if (entry !== request) room -= JSON.stringify(group).length;
      // A tool's message can hold only text. Images are large, so they are sent for the current turn alone.
      const images = isThisTurn ? answers.flatMap((answer) => answer.images ?? []) : [];
      if (images.length > 0) group.push({ role: "user", content: "The images from those results:", images });
      if (entry === request || room >= 0 || groups.length === 0) groups.unshift(group);
      if (entry === request) isThisTurn = false;
    }
    const last = this.entries.at(-1);
    if (last?.role === "assistant" && last.isStopped && last.content) groups.push([{ role: "user", content: GO_ON }]);
    while (groups[0] && groups[0][0]?.role !== "user") groups.shift();
    return inTurns(groups.flat().filter((message) => message.role !== "assistant" || message.content || message.calls));
  }
}

/** Its job was waiting when the thread last heard of it. */
export const isPending = (call: CallResult | undefined): boolean => call?.job !== undefined && !hasEnded(call.job);

/** A turn that failed or was stopped leaves a user's message after another, or after a result. Some providers refuse both. */
function inTurns(messages: Message[]): Message[] {
  const turns: Message[] = [];
  for (const message of messages) {
    const last = turns.at(-1);
    if (last?.role === "user" && message.role === "user") {
      const images = [...(last.images ?? []), ...(message.images ?? [])];
      const content = `${last.content}\n\n${message.content}`;
      turns[turns.length - 1] = { role: "user", content, images: images.length > 0 ? images : undefined };
      continue;
    }
    // An answer that was stopped, and what the model added to it.
    if (last?.role === "assistant" && message.role === "assistant") {
      turns[turns.length - 1] = { ...message, content: last.content + message.content };
      continue;
    }
    if (last?.role === "tool" && message.role === "user") turns.push({ role: "assistant", content: "…" });
    turns.push(message);
  }
  return turns;
}
