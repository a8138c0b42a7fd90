import { render } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { ActivityView, type JobList } from "./activity/activity-view.tsx";
import { ApiError, storedKey, storeKey } from "./api.ts";
import { ChatView } from "./chat/chat-view.tsx";
import { useApi, useRoute, useServiceEvents, useWindowEvent } from "./hooks.ts";
import { type Listing, SkillsView } from "./skills/skills-view.tsx";
import { type Me, MeContext } from "./ui/job-actions.tsx";
import { Badge, LoadState, Notice } from "./ui/parts.tsx";

const VIEWS = { skills: "Skills", chat: "Chat", activity: "Activity" };

function applyKey(key: string): void {
  storeKey(key);
  location.reload();
}

function ThemeButton() {
  const [theme, setTheme] = useState(
    localStorage.getItem("theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light"),
  );
  const other = theme === "dark" ? "light" : "dark";
  useEffect(() => {
    document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
  }, [theme]);
  const change = () => {
    localStorage.setItem("theme", other);
    setTheme(other);
  };
  return (
    <button type="button" class="quiet" aria-label={`Use the ${other} theme`} onClick={change}>
      ◐
    </button>
  );
}

function KeyForm() {
  const [key, setKey] = useState("");
  const submit = (event: Event) => {
    event.preventDefault();
    applyKey(key.trim());
  };
  return (
    <main>
      <form class="card stack sign-in" onSubmit={submit}>
        <h1>skill-dispatcher</h1>
        <p class="muted">This service needs a key or a token. It is kept in this tab only.</p>
        {storedKey() && <Notice>That key is not valid.</Notice>}
        <label class="field">
          Key
          <input
            type="password"
            required
            pattern="[ -~]+"
            autocomplete="off"
            value={key}
            onInput={(event) => setKey(event.currentTarget.value)}
          />
        </label>
        <button type="submit" class="primary">
          Continue
        </button>
      </form>
    </main>
  );
}

function Console() {
  const { view } = useRoute();
  const { caller } = useContext(MeContext);
  const isLive = useServiceEvents();
  const listing: Listing = useApi("/skills", ["tools/change"]);
  const approvals: JobList = useApi("/jobs?state=awaiting_approval", ["job"]);
  const questions: JobList = useApi("/jobs?state=awaiting_input", ["job"]);
  const waiting = [approvals, questions].flatMap(({ data }) => data?.jobs ?? []);
  return (
    <>
      <header>
        <h1>skill-dispatcher</h1>
        <nav aria-label="Views">
          {Object.entries(VIEWS).map(([name, label]) => (
            <a key={name} href={`#/${name}`} aria-current={name === view ? "page" : undefined}>
              {label} {name === "activity" && waiting.length > 0 && <Badge tone="warn">{waiting.length}</Badge>}
            </a>
          ))}
        </nav>
        <span class="wide muted">{caller.name}</span>
        {storedKey() && (
          <button type="button" class="quiet" onClick={() => applyKey("")}>
            Sign out
          </button>
        )}
        <ThemeButton />
      </header>
      <main>
        {!isLive && <Notice tone="warn">The connection to the service is lost. Trying again…</Notice>}
        {view === "chat" ? (
          <ChatView listing={listing} />
        ) : view === "activity" ? (
          <ActivityView waiting={waiting} />
        ) : (
          <SkillsView listing={listing} />
        )}
      </main>
    </>
  );
}

function App() {
  const me = useApi<Me>("/me");
  const needsKey = me.error instanceof ApiError && me.error.code === "UNAUTHORIZED";
  // A key can be withdrawn while the page is open.
  useWindowEvent(["unauthorized"], () => me.data && !needsKey && me.reload());
  if (needsKey) return <KeyForm />;
  return me.data ? (
    <MeContext.Provider value={me.data}>
      <Console />
    </MeContext.Provider>
  ) : (
    <main>
      <LoadState of={me} />
    </main>
  );
}

render(<App />, document.body);
