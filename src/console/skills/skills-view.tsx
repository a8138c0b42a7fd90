import { useContext, useMemo, useState } from "preact/hooks";
import type { SkillInfo } from "../../core/types.ts";
import type { serviceStatus } from "../../http/status-routes.ts";
import { type Loaded, setQuery, useApi, useRoute } from "../hooks.ts";
import { MeContext } from "../ui/job-actions.tsx";
import { Badge, Empty, LoadState, Notice } from "../ui/parts.tsx";
import { TrySkill } from "./try-skill.tsx";

type Status = Awaited<ReturnType<typeof serviceStatus>>;
export type Listing = Loaded<{ skills: SkillInfo[] }>;

/** Only this many rows are drawn at first, and as many more on request, which keeps 10,000 skills quick. */
const PAGE = 100;

export const matching = (skills: SkillInfo[], text: string): SkillInfo[] =>
  skills.filter(({ name, title = "", tags = [] }) =>
    `${name} ${title} ${tags}`.toLowerCase().includes(text.trim().toLowerCase()),
  );

function Badges({ skill, status }: { skill: SkillInfo; status?: Status }) {
  const canary = status?.canaries.find((candidate) => candidate.skill === skill.name);
  return (
    <span class="row tight">
      {skill.version && <Badge>v{skill.version}</Badge>}
      {canary && (
        <Badge tone={canary.withdrawn ? "bad" : "info"}>
          canary {canary.version} · {canary.withdrawn ? "withdrawn" : `${canary.percent}%`}
        </Badge>
      )}
      {skill.approval && <Badge tone="warn">needs approval</Badge>}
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

export function SkillsView({ listing }: { listing: Listing }) {
  const { id, query } = useRoute();
  const [text, setText] = useState(query.get("q") ?? "");
  const [shown, setShown] = useState(PAGE);
  const status = useApi<Status>(useContext(MeContext).caller.admin ? "/status" : undefined, ["reload"], 10_000).data;
  const ranked = useApi<{ skills: SkillInfo[] }>(text.trim() ? `/skills?q=${encodeURIComponent(text)}` : undefined, [
    "tools/change",
  ]).data;
  const all = listing.data?.skills;
  const found = useMemo(
    () => [
      ...new Map(
        [...matching(all ?? [], text), ...(ranked?.skills ?? [])].map((skill) => [skill.name, skill]),
      ).values(),
    ],
    [all, text, ranked],
  );
  const skill = id ? all?.find(({ name }) => name === id) : all?.[0];
  const suffix = query.size > 0 ? `?${query}` : "";
  const problems = status?.problems ?? [];
  const search = (value: string) => {
    setText(value);
    setQuery("q", value);
    setShown(PAGE);
  };
  return (
    <>
      {problems.length > 0 && (
        <Notice tone={problems.some(({ severity }) => severity === "error") ? "bad" : "warn"}>
          {problems.slice(0, 3).map(({ file, line, column, message }) => (
            <p key={`${line} ${message}`}>
              <code>
                {file}:{line}:{column}
              </code>{" "}
              {message}
            </p>
          ))}
          {problems.length > 3 && (
            <p>
              And {problems.length - 3} more. Run <code>skill-dispatcher check</code> to see them all.
            </p>
          )}
        </Notice>
      )}
      <div class={`split ${id ? "has-detail" : ""}`}>
        <nav class="side" aria-label="Skills">
          <input
            type="search"
            aria-label="Search skills"
            placeholder="Search skills"
            value={text}
            onInput={(event) => search(event.currentTarget.value)}
          />
          <LoadState of={listing} />
          {all && found.length === 0 && (
            <Empty title={text ? "Nothing matches" : "No skills yet"}>
              {text ? "Try other words." : "Add a record to registry/skills.json, and it shows here at once."}
            </Empty>
          )}
          <ul class="list">
            {found.slice(0, shown).map((each) => (
              <li key={each.name}>
                <a
                  href={`#/skills/${each.name}${suffix}`}
                  aria-current={each.name === skill?.name ? "page" : undefined}
                >
                  <Icon skill={each} />
                  <span class="grow">
                    <strong>{each.name}</strong>
                    <span class="summary">{each.description}</span>
                    <Badges skill={each} status={status} />
                  </span>
                </a>
              </li>
            ))}
            {found.length > shown && (
              <li>
                <button type="button" class="quiet" onClick={() => setShown(shown + PAGE)}>
                  Show more of {found.length.toLocaleString()}
                </button>
              </li>
            )}
          </ul>
        </nav>
        <div class="detail page">
          <a class="back" href={`#/skills${suffix}`}>
            ← All skills
          </a>
          {id && all && !skill && (
            <Empty title="No such skill">It may have been removed, or be outside your scope.</Empty>
          )}
          {skill && (
            <>
              <div class="heading">
                <Icon skill={skill} />
                <div class="grow stack tight">
                  <h2>
                    {skill.title ?? skill.name} {skill.readOnly && <Badge tone="good">read-only</Badge>}
                  </h2>
                  <p class="muted">{skill.description}</p>
                  <Badges skill={skill} status={status} />
                </div>
              </div>
              <TrySkill key={skill.name} skill={skill} />
            </>
          )}
        </div>
      </div>
    </>
  );
}
