import { useState } from "preact/hooks";
import type { ThreadSummary } from "../../core/call/thread.ts";
import { api } from "../api.ts";
import { t } from "../language.ts";
import { refresh, usePages } from "../queries.ts";
import { goTo, route } from "../route.ts";
import { Empty, LoadState, Notice, OlderButton, Time } from "../ui/parts.tsx";

const PAGE = 50;

export function ThreadList() {
  const { id } = route.value;
  const [error, setError] = useState("");
  const pages = usePages<{ threads: ThreadSummary[] }>(`/threads?limit=${PAGE}`, ({ threads }) =>
    threads.length === PAGE ? `&before=${threads.at(-1)?.id}` : undefined,
  );
  const threads = pages.data?.pages.flatMap((page) => page.threads);

  async function remove({ id: target, title }: ThreadSummary) {
    if (!confirm(t("Delete “{title}”?", { title }))) return;
    try {
      await api(`/threads/${target}`, { method: "DELETE" });
      setError("");
      void refresh("threads");
      if (target === id) goTo("#/chat", { replaces: true });
    } catch (failure) {
      setError((failure as Error).message);
    }
  }

  return (
    <nav class="side" aria-label={t("Conversations")}>
      <a class="button" href="#/chat">
        {t("New conversation")}
      </a>
      <LoadState of={pages} />
      {error && <Notice>{error}</Notice>}
      {threads?.length === 0 && <Empty title={t("None yet")}>{t("Your conversations are kept here.")}</Empty>}
      <ul class="list">
        {threads?.map((thread) => (
          <li key={thread.id}>
            <a href={`#/chat/${thread.id}`} aria-current={thread.id === id ? "page" : undefined}>
              <span class="grow">
                <strong>{thread.title}</strong>
                <span class="summary">
                  <Time at={thread.updatedAt} />
                </span>
              </span>
            </a>
            <button
              type="button"
              class="quiet"
              aria-label={t("Delete “{title}”?", { title: thread.title })}
              onClick={() => remove(thread)}
            >
              ✕
            </button>
          </li>
        ))}
        <li>
          <OlderButton of={pages} />
        </li>
      </ul>
    </nav>
  );
}
