import { useEffect, useRef, useState } from "preact/hooks";
import type { ChatRequest } from "../../agent/chat.ts";
import type { ChatEvent } from "../../agent/events.ts";
import type { Job } from "../../core/job.ts";
import type { Thread } from "../../core/thread.ts";
import { api, stream } from "../api.ts";

export type ShownCall = NonNullable<Thread["messages"][number]["calls"]>[number] & { job?: Job; progress?: string };
export interface ShownMessage {
  role: "user" | "assistant";
  content: string;
  calls?: ShownCall[];
}

const STOPS: Record<string, string> = {
  max_steps: "Stopped at the limit on steps.",
  timeout: "Stopped at the limit on time.",
  length: "The model reached its limit on length.",
  cancelled: "Stopped.",
};

function withEvent(messages: ShownMessage[], event: ChatEvent): ShownMessage[] {
  const last = messages.at(-1);
  const extend = (isNew: boolean, change: (message: ShownMessage) => ShownMessage) =>
    isNew || !last ? [...messages, change({ role: "assistant", content: "" })] : messages.with(-1, change(last));
  if (event.type === "text")
    return extend(last?.role === "user" || Boolean(last?.calls), (message) => ({
      ...message,
      content: message.content + event.text,
    }));
  if (!("id" in event)) return messages;
  const fields =
    event.type === "progress"
      ? { progress: event.message }
      : event.type === "result"
        ? { job: undefined, ...event }
        : event;
  if (!last?.calls?.some(({ id }) => id === event.id)) {
    return extend(last?.role === "user", (message) => ({
      ...message,
      calls: [...(message.calls ?? []), fields as ShownCall],
    }));
  }
  return extend(false, (message) => ({
    ...message,
    calls: message.calls?.map((call) => (call.id === event.id ? ({ ...call, ...fields } as ShownCall) : call)),
  }));
}

/** The messages of one thread, and the turn that is running on it. */
export function useThread(id: string | undefined, onListChange: () => void) {
  const [messages, setMessages] = useState<ShownMessage[] | undefined>([]);
  const [note, setNote] = useState<{ tone: string; text: string }>();
  const [isRunning, setRunning] = useState(false);
  const turn = useRef<{ id?: string; controller?: AbortController }>({});

  useEffect(() => {
    // A new thread gets its address in mid-turn, which is no reason to load it.
    if (turn.current.id === id) return;
    turn.current.controller?.abort();
    const mine = { id };
    turn.current = mine;
    setNote(undefined);
    setRunning(false);
    setMessages(id ? undefined : []);
    if (!id) return;
    api<{ thread: Thread }>(`/threads/${id}`).then(
      ({ thread }) => turn.current === mine && setMessages(thread.messages),
      ({ message }) => turn.current === mine && setNote({ tone: "bad", text: message }),
    );
  }, [id]);
  useEffect(() => () => turn.current.controller?.abort(), []);

  async function send(request: ChatRequest): Promise<void> {
    const mine = { id, controller: new AbortController() };
    turn.current = mine;
    setNote(undefined);
    setRunning(true);
    const { message } = request;
    if (message) setMessages((earlier = []) => [...earlier, { role: "user", content: message }]);
    const { signal } = mine.controller;
    await stream("/chat", { body: JSON.stringify({ ...request, threadId: id }), signal }, (name, data) => {
      const event = data as ChatEvent;
      if (name === "open") return;
      if (name === "error") throw new Error((data as { error: Error }).error.message);
      if (event.type === "start") {
        mine.id = event.threadId;
        location.replace(`#/chat/${event.threadId}`);
        onListChange();
      }
      const stop = event.type === "done" && STOPS[event.stopReason];
      if (stop) setNote({ tone: "warn", text: stop });
      setMessages((earlier = []) => withEvent(earlier, event));
    }).catch(
      (error) =>
        turn.current === mine &&
        setNote(signal.aborted ? { tone: "warn", text: "Stopped." } : { tone: "bad", text: error.message }),
    );
    if (turn.current === mine) setRunning(false);
  }

  return { messages, note, isRunning, send, stop: () => turn.current.controller?.abort() };
}
