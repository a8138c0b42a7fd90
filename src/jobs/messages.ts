// A message's priority gives callers their turns: it follows its own caller's last message, and never another's backlog.

import type { Ends, Groups, Message } from "../store/postgres-broker.ts";
import { digest } from "../util/text.ts";
import { isRetry, LANE } from "./lanes.ts";
import type { JobHead } from "./row.ts";

/** Leaves a step between a caller's messages, for those of callers that had none waiting. */
const TURN = 2;
/** Turns count down from here. A retry has had its turn, and the rest of its lane must not pass it. */
const RETRY = 0;

type Unranked = Omit<Message, "priority">;

export const callerGroup = (owner: string): string => digest(`caller ${owner}`);

export const groupsOf = (job: JobHead): Groups => ({
  job: job.id,
  caller: callerGroup(job.owner),
  skill: digest(`skill ${job.layer} ${job.skill} ${job.version}`),
  lane: digest(`lane ${LANE.map((column) => job[column]).join("\0")}`),
});

/** `readEnds` is asked about one message of each caller. */
export async function messagesFor(
  jobs: JobHead[],
  blocked: string[],
  readEnds: (messages: Unranked[]) => Promise<Ends[]>,
): Promise<Message[]> {
  const unranked = jobs.map((job) => {
    const groups = groupsOf(job);
    const delayMs = Math.max(0, Math.ceil((job.run_at ?? 0) - Date.now()));
    const isBlocked = blocked.includes(groups.skill) || blocked.includes(groups.lane);
    return { manifest: job.manifest, groups, delayMs, isBlocked };
  });
  // A caller's delayed and blocked jobs are ranked apart, or they would push back those that can start.
  const keyOf = ({ manifest, groups, delayMs, isBlocked }: Unranked) =>
    `${delayMs > 0} ${isBlocked} ${groups.caller} ${manifest}`;
  const callers = new Map(unranked.map((message) => [keyOf(message), message]));
  const read = await readEnds([...callers.values()]);
  const endsBy = new Map([...callers.keys()].map((key, index) => [key, read[index] as Ends]));
  return unranked.map((message, index) => {
    if (isRetry(jobs[index] as JobHead)) return { ...message, priority: RETRY };
    const ends = endsBy.get(keyOf(message)) as Ends;
    ends.tail = Math.min((ends.head ?? 0) - 1, (ends.tail ?? Infinity) - TURN);
    return { ...message, priority: ends.tail };
  });
}
