import { useQuery } from "@tanstack/preact-query";
import { useMemo, useState } from "preact/hooks";
import type { SkillInfo } from "../../core/values/types.ts";
import { api, codeOf, withQuery } from "../api.ts";
import { t } from "../language.ts";
import { type Status, useApi, useSkills, useStatus } from "../queries.ts";
import { route, setQuery } from "../route.ts";
import { me } from "../session.ts";
import { Markdown } from "../ui/markdown.tsx";
import { Badge, Empty, ErrorBoundary, LoadState } from "../ui/parts.tsx";
import { useDebounced } from "../ui/use-debounced.ts";
import { matching } from "./matching.ts";
import { Problems } from "./problems.tsx";
import { Teach } from "./teach.tsx";
import { TrySkill } from "./try-skill.tsx";

/** Rows are rendered this many at a time, which keeps a large catalog responsive. */
const PAGE = 100;

function Badges({ skill, status }: { skill: SkillInfo; status?: Status }) {
  const canary = status?.canaries.find((candidate) => candidate.skill === skill.name);
  return (
    <span class="row tight">
      {skill.version && <Badge>v{skill.version}</Badge>}
      {canary && (
        <Badge tone={canary.withdrawn ? "bad" : "info"}>
          {t(canary.withdrawn ? "{version} was withdrawn" : "{version} gets {percent}%", {
            version: `v${canary.version}`,
            percent: canary.percent ?? 0,
          })}
        </Badge>
      )}
      {skill.approval && <Badge tone="warn">{t("Needs approval")}</Badge>}
      {skill.tags?.map((tag) => (
        <Badge key={tag}>{tag}</Badge>
      ))}
    </span>
  );
}

const Icon = ({ skill }: { skill: SkillInfo }) => (
  <span class="icon" aria-hidden="true">
    {skill.icon ?? skill.name[0]?.toUpperCase()}
  </span>
);

function Instructions({ name }: { name: string }) {
  const text = useQuery({
    queryKey: ["skills", "text", name],
    queryFn: () => api<{ result: string }>(`/skills/${name}`, { body: {} }),
  });
  return (
    <section class="card" aria-label={t("Instructions")}>
      <LoadState of={text} />
      {text.data && <Markdown text={`${text.data.result}`} />}
    </section>
  );
}

function SkillPage({ id, skill, status, request }: { id: string; skill: SkillInfo; status?: Status; request: string }) {
  return (
    <>
      <div class="heading">
        <Icon skill={skill} />
        <div class="grow stack tight">
          <h2>
            {skill.title ?? skill.name} {skill.readOnly && <Badge tone="good">{t("Read-only")}</Badge>}
          </h2>
          <p class="muted">{skill.description}</p>
          <Badges skill={skill} status={status} />
          {request && me.value.caller.admin && <Teach key={request} request={request} skill={skill.name} />}
        </div>
      </div>
      {skill.isInstructions && !skill.approval && <Instructions name={id} />}
      <ErrorBoundary>
        <TrySkill id={id} skill={skill} />
      </ErrorBoundary>
    </>
  );
}

function SkillList({
  skills,
  status,
  current,
  suffix,
}: {
  skills: SkillInfo[];
  status?: Status;
  current?: string;
  suffix: string;
}) {
  const [count, setCount] = useState(PAGE);
  return (
    <ul class="list">
      {skills.slice(0, count).map((skill) => (
        <li key={skill.name}>
          <a href={`#/skills/${skill.name}${suffix}`} aria-current={skill.name === current ? "page" : undefined}>
            <Icon skill={skill} />
            <span class="grow">
              <strong>{skill.name}</strong>
              <span class="summary">{skill.description}</span>
              <Badges skill={skill} status={status} />
            </span>
          </a>
        </li>
      ))}
      {skills.length > count && (
        <li>
          <button type="button" class="quiet" onClick={() => setCount(count + PAGE)}>
            {t("Show more of {count}", { count: skills.length })}
          </button>
        </li>
      )}
    </ul>
  );
}

export function SkillsView() {
  const { id, query } = route.value;
  const text = query.get("q") ?? "";
  const request = useDebounced(text.trim());
  const listing = useSkills();
  const status = useStatus(10_000).data;
  const search = useApi<{ skills: SkillInfo[] }>(request ? withQuery("/skills", { q: request }) : undefined);
  const ranked = request === text.trim() ? search.data?.skills : undefined;
  const all = listing.data?.skills;
  const found = useMemo(
    () => [...new Map([...matching(all ?? [], text), ...(ranked ?? [])].map((skill) => [skill.name, skill])).values()],
    [all, text, ranked],
  );
  const isPinned = id?.includes("@");
  const pinned = useApi<SkillInfo>(isPinned ? `/skills/${id}` : undefined);
  const isMissing = isPinned ? codeOf(pinned.error) === "UNKNOWN_TOOL" : all?.every(({ name }) => name !== id);
  const skill = isMissing ? undefined : (pinned.data ?? all?.find(({ name }) => name === id));
  const suffix = query.size > 0 ? `?${query}` : "";
  return (
    <>
      <Problems problems={status?.problems ?? []} />
      <div class={`split ${id ? "has-detail" : ""}`}>
        <nav class="side" aria-label={t("Skills")}>
          <input
            type="search"
            aria-label={t("Search skills")}
            placeholder={t("Search skills")}
            value={text}
            onInput={(event) => setQuery("q", event.currentTarget.value)}
          />
          <LoadState of={listing} />
          {text.trim() &&
            found.length === 0 &&
            (ranked ? (
              <Empty title={t("Nothing matches")}>{t("Try other words.")}</Empty>
            ) : (
              <LoadState of={{ ...search, data: undefined }} />
            ))}
          {all?.length === 0 && (
            <Empty title={t("No skills yet")}>{t("Those that you may use show here as soon as they are added.")}</Empty>
          )}
          <SkillList key={text} skills={found} status={status} current={skill?.name} suffix={suffix} />
        </nav>
        <div class="detail page" key={id}>
          <a class="back" href={`#/skills${suffix}`}>
            ← {t("All skills")}
          </a>
          {!id && all?.[0] && <Empty title={t("Choose a skill")}>{t("Its form and its result show here.")}</Empty>}
          {isPinned && !isMissing && <LoadState of={pinned} />}
          {id && isMissing && (
            <Empty title={t("No such skill")}>{t("It may have been removed, or not be open to you.")}</Empty>
          )}
          {id && skill && <SkillPage id={id} skill={skill} status={status} request={request} />}
        </div>
      </div>
    </>
  );
}
