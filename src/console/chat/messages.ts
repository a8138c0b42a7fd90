import type { ChatEvent } from "../../agent/events.ts";
import type { Job } from "../../core/call/job.ts";
import type { Thread } from "../../core/call/thread.ts";
import type { Progress } from "../../core/values/types.ts";

type StoredMessage = Thread["messages"][number];

export type ShownCall = NonNullable<StoredMessage["calls"]>[number] & { job?: Job; progress?: Progress };
export type ShownMessage = Omit<StoredMessage, "calls"> & { calls?: ShownCall[] };

export const jobsIn = (messages: ShownMessage[] = []): Job[] =>
  messages.flatMap(({ calls = [] }) => calls.flatMap(({ job }) => job ?? []));

export const isEmptyAnswer = ({ role, content, calls }: ShownMessage): boolean =>
  role === "assistant" && !calls && !content.trim();

/** For a thread's last message: whether its turn can be resumed. */
export const isUnfinished = (last: ShownMessage): boolean =>
  last.role === "user" || last.calls !== undefined || last.isStopped === true || isEmptyAnswer(last);

/** A model that goes on inside a code block may open it again. */
function continued(start: string, rest: string): string {
  const isInBlock = (start.match(/^\s*```/gm)?.length ?? 0) % 2 === 1;
  return start + (isInBlock ? rest.replace(/^\s*```\w+\n/, "") : rest);
}

/** An answer that was cut off and what the model added are one text, which may have been cut inside a code block. */
export function joined(messages: ShownMessage[]): ShownMessage[] {
  const whole: ShownMessage[] = [];
  for (const message of messages) {
    const last = whole.at(-1);
    const goesOn = last && message.role === "assistant" && (last.isStopped || isEmptyAnswer(last));
    if (goesOn) whole[whole.length - 1] = { ...message, content: continued(last.content, message.content) };
    else whole.push(message);
  }
  return whole;
}

function changeOf(event: ChatEvent & { id: string }): object {
  if (event.type === "progress") return { progress: event };
  return event.type === "result" ? { job: undefined, ...event } : event;
}

/** The messages as they are after one event of a turn. */
export function withEvent(messages: ShownMessage[], event: ChatEvent): ShownMessage[] {
  const last = messages.at(-1);
  const isOver = !last || last.role === "user" || last.isStopped;
  if (event.type === "text")
    return isOver || last.calls
      ? [...messages, { role: "assistant", content: event.text }]
      : messages.with(-1, { ...last, content: last.content + event.text });
  if (!("id" in event)) return messages;
  const added = changeOf(event) as ShownCall;
  if (isOver) return [...messages, { role: "assistant", content: "", calls: [added] }];
  const { calls = [] } = last;
  const index = calls.findIndex(({ id }) => id === event.id);
  return messages.with(-1, {
    ...last,
    calls: index < 0 ? [...calls, added] : calls.with(index, { ...calls[index], ...added } as ShownCall),
  });
}
