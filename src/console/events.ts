import { signal } from "@preact/signals";
import type { Job } from "../core/call/job.ts";
import { sleep, stream } from "./api.ts";
import { hearOf, loadWaiting, reloadOpenJobs } from "./jobs/job-store.ts";
import { refresh } from "./queries.ts";
import { BASE, me } from "./session.ts";

const RETRY_MS = 2000;
const REFRESHES: Record<string, string[]> = {
  open: ["skills", "me", "status", "jobs", "threads"],
  "tools/change": ["skills", "me"],
  reload: ["status"],
  job: ["jobs"],
};

export const isLive = signal(true);

function take(name: string, data?: unknown): void {
  isLive.value = name !== "lost";
  if (name === "job") hearOf((data as { job: Job }).job);
  if (name === "open") void loadWaiting().then(reloadOpenJobs);
  for (const each of REFRESHES[name] ?? []) void refresh(each);
}

async function listen(tell: typeof take, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    await stream("/events", { signal }, tell).catch(() => {});
    if (!signal.aborted) tell("lost");
    if (!signal.aborted) await sleep(RETRY_MS);
  }
}

/** For a page that is not secure, where tabs cannot agree on one of them. */
function listenWhileVisible(signal: AbortSignal): void {
  let visible: AbortController | undefined;
  const follow = () => {
    visible?.abort();
    visible = new AbortController();
    if (!document.hidden) void listen(take, AbortSignal.any([signal, visible.signal]));
  };
  document.addEventListener("visibilitychange", follow, { signal });
  follow();
}

/** A browser opens six connections to a host at most, so one tab listens for all that have the same caller. Returns the undo. */
export function followEvents(): () => void {
  const stop = new AbortController();
  const { name, admin, scope, claims } = me.peek().caller;
  const shared = JSON.stringify([BASE, name, admin, scope, { ...claims, exp: 0, iat: 0, nbf: 0, jti: 0 }]);
  const channel = new BroadcastChannel(shared);
  channel.onmessage = ({ data }) => take(data.name, data.data);
  const tell: typeof take = (event, data) => {
    take(event, data);
    channel.postMessage({ name: event, data });
  };
  void loadWaiting();
  if (!navigator.locks) listenWhileVisible(stop.signal);
  else navigator.locks.request(shared, { signal: stop.signal }, () => listen(tell, stop.signal)).catch(() => {});
  return () => {
    stop.abort();
    channel.close();
  };
}
