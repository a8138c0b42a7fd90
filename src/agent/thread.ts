// Every run is an agent on a thread. This is the thread: what has been said, who listens, and what a wait does to the run.

import type { Call } from "../core/call/call.ts";
import type { ModelRequest } from "../llm/types.ts";
import type { Json } from "../util/json.ts";
import type { ChatEvent, RunResult } from "./events.ts";
import type { PromptState } from "./thread-state.ts";
import { type Entry, Transcript } from "./transcript.ts";

/** What a run does when one of its calls waits for a person. */
export type OnWait =
  /** It ends with the job, and so do the agents that it has called. */
  | "stop"
  /** It ends with the job, and can be resumed. The agents that it has called cannot be, so they stay. */
  | "pause"
  /** It stays in this process until the job has ended. */
  | "stay"
  /** It ends, and its call waits as a job, which resumes it. */
  | "suspend";

export interface AgentThread {
  /** The same for all runs on it, so that they count as one where waiting jobs are shared. */
  id?: string;
  /** It is in the database, so a call that waits can be taken up by a later run. */
  isStored?: boolean;
  transcript: Transcript;
  onWait: OnWait;
  emit(event: ChatEvent): void;
  streams: boolean;
  /** Narrows the agent's skills. */
  toolIds?: string[];
  /** Leaves only those of them that change nothing. */
  onlyReads?: boolean;
  /** The client's schema for the answer. */
  format?: ModelRequest["format"];
  /** The client's own. They follow the agent's. */
  instructions?: string[];
  options?: ModelRequest["options"];
  /** Asked anew for every step, since a call may change it. */
  promptState?(): Promise<PromptState>;
  /** Adds what has been sent to a run while it works, and says whether there was anything. */
  takeMessages?(): Promise<boolean>;
}

/** A thread with a request to answer. */
export interface Turn extends AgentThread {
  /** What the user last said. */
  message: string;
  /** The `agent` skill that answers. Without one, the default agent does. */
  agent?: string;
  /** Comes once the turn has been let in, and before the model is asked. */
  begin?(): Promise<void>;
  /** Set when an `agent` skill starts on it. */
  run?: Promise<RunResult>;
}

const MESSAGE = "message";

/** Only code that is safe to replay may be suspended. A caller who would not be notified of a pause gets the job at once. */
export function onWaitFor(call: Call, isReplayable: boolean): OnWait {
  if (call.maySuspend && isReplayable) return "suspend";
  return call.maySuspend || call.request.onPause ? "stay" : "stop";
}

/** A thread for a run on behalf of one call, whose own caller is sent its progress. */
export function threadFor(call: Call, transcript: Transcript, isReplayable: boolean): AgentThread {
  const { onPause, onProgress } = call.request;
  let made = transcript.results().size;
  const emit = (event: ChatEvent) => {
    if (event.type === "paused") onPause?.(event.job);
    if (event.type === "call") onProgress?.({ done: ++made, message: `Calling ${event.skill}` });
  };
  return { transcript, emit, streams: false, onWait: onWaitFor(call, isReplayable) };
}

export const newTranscript = (prompt: string) => new Transcript([{ role: "user", content: prompt }]);

/** A transcript that is kept in the call's journal, so that a replay finds it as it was left. */
export function journaledTranscript({ journal }: Call, prompt: string): Transcript {
  const earlier = journal.matchAll(MESSAGE).map(({ result }) => result as Entry);
  const save = async (entry: Entry, holdsWriteOnly: boolean) =>
    journal.add({ key: MESSAGE, result: entry as Json, ...(holdsWriteOnly && { holdsWriteOnly }) });
  return new Transcript([{ role: "user", content: prompt }, ...earlier], save);
}
