import { useContext, useEffect, useRef, useState } from "preact/hooks";
import type { ThreadSummary } from "../../core/thread.ts";
import { api } from "../api.ts";
import { useApi, useRoute } from "../hooks.ts";
import type { Listing } from "../skills/skills-view.tsx";
import { isWaiting, JobActions, MeContext } from "../ui/job-actions.tsx";
import { Code, Empty, LoadState, Notice, State, Time } from "../ui/parts.tsx";
import { Markdown, Outcome } from "../ui/values.tsx";
import { Composer } from "./composer.tsx";
import { type ShownCall, useThread } from "./use-thread.ts";

function CallCard({ call, isRunning, onDecided }: { call: ShownCall; isRunning: boolean; onDecided(): void }) {
  const job = isWaiting(call.job) ? call.job : undefined;
  const state =
    job?.state ?? (call.ok === undefined ? (isRunning ? "running" : "cancelled") : call.ok ? "ok" : call.error.code);
  return (
    <details class="card call" open>
      <summary>
        <code>{call.skill}</code> <State name={state} />
      </summary>
      <div class="stack">
        <Code>{JSON.stringify(call.args ?? {})}</Code>
        {/* A nested agent's job is for another call than the card's own. */}
        {job && job.skill !== call.skill && <Code>{`${job.skill} ${JSON.stringify(job.args)}`}</Code>}
        {job ? (
          <JobActions key={job.id} job={job} onDone={onDecided} />
        ) : call.ok !== undefined ? (
          <Outcome of={call} />
        ) : (
          call.progress && <Code>{call.progress}</Code>
        )}
      </div>
    </details>
  );
}

export function ChatView({ listing }: { listing: Listing }) {
  const { id, query } = useRoute();
  const { model } = useContext(MeContext);
  const threads = useApi<{ threads: ThreadSummary[] }>("/threads");
  const { messages, note, isRunning, send, stop } = useThread(id, threads.reload);
  const [deleteError, setDeleteError] = useState("");
  const scroller = useRef<HTMLDivElement>(null);
  const followsEnd = useRef(true);
  useEffect(() => {
    if (followsEnd.current) scroller.current?.scrollTo(0, scroller.current.scrollHeight);
  }, [messages, note]);
  const last = messages?.at(-1);
  const canResume = id && !isRunning && last && (last.role === "user" || last.calls);

  function remove({ id: target, title }: ThreadSummary) {
    if (!confirm(`Delete "${title}"?`)) return;
    api(`/threads/${target}`, { method: "DELETE" }).then(
      () => {
        setDeleteError("");
        threads.reload();
        if (target === id) location.replace("#/chat");
      },
      ({ message }) => setDeleteError(message),
    );
  }

  return (
    <div class={`split ${query.has("threads") ? "" : "has-detail"}`}>
      <nav class="side" aria-label="Threads">
        <a class="button" href="#/chat">
          New thread
        </a>
        <LoadState of={threads} />
        {deleteError && <Notice>{deleteError}</Notice>}
        {threads.data?.threads.length === 0 && <Empty title="No threads yet">Your conversations are kept here.</Empty>}
        <ul class="list">
          {threads.data?.threads.map((thread) => (
            <li key={thread.id}>
              <a href={`#/chat/${thread.id}`} aria-current={thread.id === id ? "page" : undefined}>
                <span class="grow">
                  <strong>{thread.title}</strong>
                  <span class="summary">
                    <Time at={thread.updatedAt} />
                  </span>
                </span>
              </a>
              <button type="button" class="quiet" aria-label={`Delete ${thread.title}`} onClick={() => remove(thread)}>
                ✕
              </button>
            </li>
          ))}
        </ul>
      </nav>
      <div class="detail chat">
        <a class="back" href={`#/chat/${id ?? ""}?threads`}>
          ← Threads
        </a>
        <div
          class="messages"
          role="log"
          aria-label="Conversation"
          // biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must be reachable by keyboard
          tabIndex={0}
          ref={scroller}
          onScroll={({ currentTarget: box }) => {
            followsEnd.current = box.scrollHeight - box.scrollTop - box.clientHeight < 80;
          }}
        >
          {!model.ready && (
            <Notice tone="warn">
              <p>{model.message}</p>
              <Code>{"LLM_BASE_URL=https://api.deepseek.com/v1\nLLM_API_KEY=…\nLLM_MODEL=deepseek-chat"}</Code>
            </Notice>
          )}
          {model.ready && messages?.length === 0 && (
            <Empty title="What should be done?">
              The model picks from the skills that you select below, and they run on this service.
            </Empty>
          )}
          {!messages && !note && <p class="empty">Loading…</p>}
          {messages?.map(({ role, content, calls }, index) => (
            <div key={index} class={`message ${role}`}>
              {role === "user" ? content : content && <Markdown text={content} />}
              {calls?.map((call) => (
                <CallCard key={call.id} call={call} isRunning={isRunning} onDecided={() => isRunning || send({})} />
              ))}
            </div>
          ))}
          {isRunning && last?.role === "user" && <p class="muted">Thinking…</p>}
          {note && <Notice tone={note.tone}>{note.text}</Notice>}
          {canResume && (
            <button type="button" onClick={() => send({})}>
              Continue
            </button>
          )}
        </div>
        <Composer
          skills={listing.data?.skills ?? []}
          disabled={!model.ready}
          isRunning={isRunning}
          onSend={send}
          onStop={stop}
        />
      </div>
    </div>
  );
}
