import { QueryClientProvider } from "@tanstack/preact-query";
import { render } from "preact";
import { useEffect, useLayoutEffect } from "preact/hooks";
import { useAccounts } from "./accounts/accounts.ts";
import { AccountsView } from "./accounts/accounts-view.tsx";
import { FinishNotice } from "./accounts/finish-notice.tsx";
import { sendProviderAnswer, takeProviderAnswer } from "./accounts/provider.ts";
import { ActivityView } from "./activity/activity-view.tsx";
import { CallPage } from "./activity/call-page.tsx";
import { ApiError } from "./api.ts";
import { ChatView } from "./chat/chat-view.tsx";
import { ConnectionsView } from "./connections-view.tsx";
import { isLive, subscribeToEvents } from "./events.ts";
import { InboxView } from "./jobs/inbox-view.tsx";
import { waitingIds, waitingList } from "./jobs/job-store.ts";
import { t } from "./language.ts";
import { queryClient, refresh, useApi, useStatus } from "./queries.ts";
import { route } from "./route.ts";
import { credentials, type Me, me, shortName } from "./session.ts";
import { finishSignIn, keepTokenFresh, signOut } from "./sign-in/issuer.ts";
import { SignInForm } from "./sign-in/sign-in-form.tsx";
import { SkillsView } from "./skills/skills-view.tsx";
import { TriggersView } from "./triggers-view.tsx";
import { Badge, ErrorBoundary, LoadState, Notice } from "./ui/parts.tsx";
import { LanguageButton, ThemeButton } from "./ui/preferences.tsx";

const VIEWS = {
  skills: { label: "Skills", View: SkillsView },
  chat: { label: "Chat", View: ChatView },
  inbox: { label: "Inbox", View: InboxView },
  activity: { label: "Activity", View: ActivityView },
  accounts: { label: "Accounts", View: AccountsView },
  triggers: { label: "Triggers", View: TriggersView },
  connections: { label: "Connections", View: ConnectionsView },
} as const;

function InboxCount() {
  if (waitingList.value.error || !isLive.value) return <Badge tone="bad">!</Badge>;
  return waitingIds.value.size > 0 ? <Badge tone="warn">{waitingIds.value.size}</Badge> : null;
}

function Console() {
  const { view, id } = route.value;
  const { name, admin, claims } = me.value.caller;
  const views = Object.entries(VIEWS).filter(([key]) => admin || !["connections", "triggers"].includes(key));
  const { View } = views.find(([key]) => key === view)?.[1] ?? VIEWS.skills;
  const isUnused: Record<string, boolean> = {
    accounts: !useAccounts().data?.accounts.length,
    triggers: !useStatus().data?.triggers.length,
  };
  const links = views.filter(([key]) => !isUnused[key]);
  useEffect(subscribeToEvents, []);
  useEffect(() => void sendProviderAnswer(), []);
  return (
    <>
      <header>
        <h1>skill-dispatcher</h1>
        <nav aria-label={t("Views")}>
          {links.map(([key, { label }]) => (
            <a key={key} href={`#/${key}`} aria-current={key === view ? "page" : undefined}>
              {t(label)} {key === "inbox" && <InboxCount />}
            </a>
          ))}
        </nav>
        <span class="muted summary" title={name}>{`${claims?.name ?? claims?.email ?? shortName(name)}`}</span>
        {credentials.get() && (
          <button type="button" class="quiet" onClick={signOut}>
            {t("Sign out")}
          </button>
        )}
        <LanguageButton />
        <ThemeButton />
      </header>
      <main>
        <FinishNotice />
        <ErrorBoundary key={view}>{view === "calls" && id ? <CallPage key={id} id={id} /> : <View />}</ErrorBoundary>
        {!isLive.value && <Notice tone="warn">{t("The connection to the service is lost. Trying again…")}</Notice>}
      </main>
    </>
  );
}

function App({ failure }: { failure?: Error }) {
  const meQuery = useApi<Me>("/me");
  const { data, error } = meQuery;
  useLayoutEffect(() => {
    if (data) me.value = data;
  }, [data]);
  if (error instanceof ApiError && (error.code === "UNAUTHORIZED" || (error.code === "FORBIDDEN" && credentials.get())))
    return <SignInForm refusal={error} failure={failure} />;
  if (me.value.caller.name) return <Console />;
  return (
    <main>
      <LoadState of={meQuery} />
    </main>
  );
}

// A key can be revoked, and a token can expire, while the page is open.
addEventListener("unauthorized", () => void refresh("me"));
// First, since the issuer sends people back to the same address.
takeProviderAnswer();
// Shown only if the issuer has to be asked, since nothing is painted before the next render otherwise.
render(
  <main>
    <p class="empty" role="status">
      {t("Waiting for the issuer…")}
    </p>
  </main>,
  document.body,
);
const failure = await finishSignIn().catch((error: Error) => error);
await keepTokenFresh();
render(
  <QueryClientProvider client={queryClient}>
    <App failure={failure ?? undefined} />
  </QueryClientProvider>,
  document.body,
);
