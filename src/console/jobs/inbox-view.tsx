import { signal } from "@preact/signals";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Job } from "../../core/call/job.ts";
import { isLive } from "../events.ts";
import { t } from "../language.ts";
import { useSkills } from "../queries.ts";
import { route } from "../route.ts";
import { Empty, LoadState, Notice, Person, ShowMore, Tabs, Time } from "../ui/parts.tsx";
import { isReturn, usePlace } from "../ui/place.ts";
import { DecidedList } from "./decided-list.tsx";
import { JobBody, JobState } from "./job-body.tsx";
import { isWaiting, jobWith, syncJobs, useJob, waitingIds, waitingList } from "./job-store.ts";

const PAGE = 50;

/** These outlast the view, so that Back finds every card where it was. */
const listed = signal(new Set<string>());
const count = signal(PAGE);

function InboxCard({ id, description }: { id: string; description?: string }) {
  const job = useJob(jobWith(id) as Job, "request");
  const card = useRef<HTMLLIElement>(null);
  // A card that shrank once it was decided would pull the next one under the pointer.
  useLayoutEffect(() => {
    if (!card.current || !isWaiting(job) || !waitingIds.peek().has(id)) return;
    card.current.style.minHeight = "";
    card.current.style.minHeight = `${card.current.getBoundingClientRect().height}px`;
  });
  return (
    <li class="card stack" ref={card}>
      <div class="row spread">
        <h3>
          <a href={`#/calls/${id}`}>{job.skill}</a> <JobState job={job} />
        </h3>
        <span class="muted">
          <Person name={job.caller} /> · <Time at={job.createdAt} />
        </span>
      </div>
      {description && <p class="hint">{description}</p>}
      <JobBody job={job} isBrief />
    </li>
  );
}

/** Cards keep their places: a new one goes last, and a decided one stays until it is cleared. */
function WaitingList() {
  const [isConfirmed, setConfirmed] = useState(false);
  const skills = useSkills().data?.skills;
  const { data, error } = waitingList.value;
  const clear = () => {
    listed.value = new Set();
  };
  useLayoutEffect(() => {
    if (isReturn()) return;
    clear();
    count.value = PAGE;
  }, []);
  useEffect(() => void syncJobs().then(() => setConfirmed(true)), []);
  const ids = listed.value;
  for (const id of waitingIds.value) ids.add(id);
  const isEmpty = ids.size === 0;
  return (
    <>
      <div class="row spread">
        <h2>{t("Waiting for a person")}</h2>
        <button type="button" disabled={ids.size === waitingIds.value.size} onClick={clear}>
          {t("Clear the decided ones")}
        </button>
      </div>
      <ul class="stack">
        {[...ids].slice(0, count.value).map((id) => (
          <InboxCard
            key={id}
            id={id}
            description={skills?.find(({ name }) => name === jobWith(id)?.skill)?.description}
          />
        ))}
      </ul>
      <LoadState of={{ data: isConfirmed || !isEmpty, error, refetch: syncJobs }} />
      {isConfirmed && !error && isEmpty && isLive.value && (
        <Empty title={t("Nothing waits")}>{t("Calls that need your approval or your answer show here.")}</Empty>
      )}
      {!error && !isLive.value && <p class="empty">{t("Without the service, it is not known what waits.")}</p>}
      <ShowMore shown={count.value} all={ids.size} onClick={() => (count.value += PAGE)} />
      {data?.isPartial && <Notice tone="warn">{t("Older ones wait too. Find them under Activity.")}</Notice>}
    </>
  );
}

export function InboxView() {
  const showsDecided = route.value.id === "decided";
  return (
    <div class="detail page narrow" {...usePlace()}>
      <Tabs
        label="Inbox"
        current={showsDecided ? "#/inbox/decided" : "#/inbox"}
        links={{ "#/inbox": "To decide", "#/inbox/decided": "Decided by me" }}
      />
      {showsDecided ? <DecidedList /> : <WaitingList />}
    </div>
  );
}
