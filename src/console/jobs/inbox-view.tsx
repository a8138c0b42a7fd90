import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Job } from "../../core/call/job.ts";
import { t } from "../language.ts";
import { useSkills } from "../queries.ts";
import { Empty, LoadState, Notice, Person, Time } from "../ui/parts.tsx";
import { State } from "../ui/state.tsx";
import { JobBody } from "./job-body.tsx";
import { isWaiting, jobWith, loadWaiting, useJob, waitingIds, waitingList } from "./job-store.ts";

const PAGE = 50;

function InboxCard({ id, description }: { id: string; description?: string }) {
  const job = useJob(jobWith(id) as Job, true);
  const card = useRef<HTMLLIElement>(null);
  // A card that shrank once it was decided would pull the next one under the pointer.
  useLayoutEffect(() => {
    if (!card.current || !isWaiting(job)) return;
    card.current.style.minHeight = "";
    card.current.style.minHeight = `${card.current.getBoundingClientRect().height}px`;
  });
  return (
    <li class="card stack" ref={card}>
      <div class="row spread">
        <h3>
          <a href={`#/calls/${id}`}>{job.skill}</a> <State name={job.state} />
        </h3>
        <span class="muted">
          <Person name={job.caller} /> · <Time at={job.createdAt} />
        </span>
      </div>
      {description && <p class="summary">{description}</p>}
      <JobBody job={job} isBrief />
    </li>
  );
}

/** Cards keep their places: a new one goes last, and a decided one stays until it is cleared. */
export function InboxView() {
  const [listed, setListed] = useState(() => new Set<string>());
  const [count, setCount] = useState(PAGE);
  const skills = useSkills().data?.skills;
  const { data, error } = waitingList.value;
  for (const id of waitingIds.value) listed.add(id);
  return (
    <div class="detail page narrow">
      <div class="row spread">
        <h2>{t("Waiting for a person")}</h2>
        <button type="button" disabled={listed.size === waitingIds.value.size} onClick={() => setListed(new Set())}>
          {t("Clear the decided ones")}
        </button>
      </div>
      <ul class="stack">
        {[...listed].slice(0, count).map((id) => (
          <InboxCard
            key={id}
            id={id}
            description={skills?.find(({ name }) => name === jobWith(id)?.skill)?.description}
          />
        ))}
      </ul>
      <LoadState of={{ data, error, refetch: loadWaiting }} />
      {data && !error && listed.size === 0 && (
        <Empty title={t("Nothing waits")}>{t("Calls that need your approval or your answer show here.")}</Empty>
      )}
      {listed.size > count && (
        <button type="button" onClick={() => setCount(count + PAGE)}>
          {t("Show more of {count}", { count: listed.size })}
        </button>
      )}
      {data?.isPartial && <Notice tone="warn">{t("Older ones wait too. Find them under Activity.")}</Notice>}
    </div>
  );
}
