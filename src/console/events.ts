import { signal } from "@preact/signals";
import type { Job } from "../core/call/job.ts";
import { sleep, stream } from "./api.ts";
import { hasOthersWaiting, onJobEvent, syncJobs } from "./jobs/job-store.ts";
import { refresh } from "./queries.ts";
import { BASE, me } from "./session.ts";

const RETRY_MS = 2000;
const RECHECK_MS = 10_000;
/** The service says every five seconds that it is there. */
const SILENCE_MS = 12_000;
const REFRESHES: Record<string, string[]> = {
  open: ["skills", "me", "status", "jobs", "threads", "accounts"],
  "tools/change": ["skills", "me", "accounts"],
  reload: ["status", "accounts", "skills"],
  job: ["jobs"],
};

export const isLive = signal(true);

function handleEvent(name: string, data?: unknown): void {
  isLive.value = name !== "lost";
  if (name === "job") onJobEvent((data as { job: Job }).job);
  if (["open", "reload", "tools/change"].includes(name)) void syncJobs();
  for (const each of REFRESHES[name] ?? []) void refresh(each);
}

async function listen(notify: typeof handleEvent, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    await stream("/events", { signal, patienceMs: SILENCE_MS }, notify).catch(() => {});
    if (!signal.aborted) notify("lost");
    if (!signal.aborted) await sleep(RETRY_MS);
  }
}

/** For an insecure context, which has no Web Locks with which to elect one tab. */
function listenWhileVisible(signal: AbortSignal): void {
  let visible: AbortController | undefined;
  const follow = () => {
    visible?.abort();
    visible = new AbortController();
    if (!document.hidden) void listen(handleEvent, AbortSignal.any([signal, visible.signal]));
  };
  document.addEventListener("visibilitychange", follow, { signal });
  follow();
}

/** A browser opens six connections to a host at most, so one tab listens for all that have the same caller. Returns the undo. */
export function subscribeToEvents(): () => void {
  const stop = new AbortController();
  const { name, admin, scope, claims } = me.peek().caller;
  const shared = JSON.stringify([BASE, name, admin, scope, { ...claims, exp: 0, iat: 0, nbf: 0, jti: 0 }]);
  const channel = new BroadcastChannel(shared);
  channel.onmessage = ({ data }) => handleEvent(data.name, data.data);
  const notify: typeof handleEvent = (event, data) => {
    handleEvent(event, data);
    channel.postMessage({ name: event, data });
  };
  void syncJobs();
  // Only an admin hears of an edit to a skill outside their scope, though it may change whom its `by` admits.
  const recheck = setInterval(() => admin || document.hidden || !hasOthersWaiting() || syncJobs(), RECHECK_MS);
  if (!navigator.locks) listenWhileVisible(stop.signal);
  else navigator.locks.request(shared, { signal: stop.signal }, () => listen(notify, stop.signal)).catch(() => {});
  return () => {
    stop.abort();
    clearInterval(recheck);
    channel.close();
  };
}
