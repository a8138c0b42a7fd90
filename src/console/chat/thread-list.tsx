import { useMutation } from "@tanstack/preact-query";
import { useEffect } from "preact/hooks";
import type { ThreadSummary } from "../../core/call/thread.ts";
import { api } from "../api.ts";
import { t } from "../language.ts";
import { refresh } from "../queries.ts";
import { goTo, route } from "../route.ts";
import { Empty, Failure, LoadState, OlderButton, Time } from "../ui/parts.tsx";
import { Conversation } from "./conversation.ts";
import { useThreads } from "./threads.ts";

async function deleteThread(id: string): Promise<void> {
  // Its waiting call ends with it, which must not resume it.
  Conversation.of(id).awaited.set(undefined);
  await api(`/threads/${id}`, { method: "DELETE" });
  Conversation.of(id).forget();
  void refresh("threads");
  if (route.value.id === id) goTo("#/chat", { replaces: true });
}

export function ThreadList() {
  const { id } = route.value;
  const pages = useThreads();
  const threads = pages.data?.pages.flatMap((page) => page.threads);
  const deleting = useMutation({ mutationFn: deleteThread });
  useEffect(() => void (deleting.error && deleting.reset()), [id, pages.dataUpdatedAt]);

  function remove({ id: target, title }: ThreadSummary) {
    const question = `${t("Delete “{title}”?", { title })}\n${t("Its calls that still wait for a person are cancelled.")}`;
    if (confirm(question)) deleting.mutate(target);
  }

  return (
    <nav class="side" aria-label={t("Conversations")}>
      <a class="button" href="#/chat">
        {t("New conversation")}
      </a>
      <LoadState of={pages} />
      <Failure error={deleting.error} />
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
