import { useEffect, useState } from "preact/hooks";
import { isLive } from "../events.ts";
import { FilesIn } from "../files/file-chip.tsx";
import { isPlan } from "../jobs/plan.tsx";
import { t } from "../language.ts";
import { route } from "../route.ts";
import { me } from "../session.ts";
import { Teach } from "../skills/teach.tsx";
import { Markdown } from "../ui/markdown.tsx";
import { Code, Empty, Notice } from "../ui/parts.tsx";
import { CallCard } from "./call-card.tsx";
import { Composer } from "./composer.tsx";
import { Conversation } from "./conversation.ts";
import { isUnfinished, joined, type ShownCall, type ShownMessage } from "./messages.ts";
import { AnswerNote, Notes } from "./notes.tsx";
import { ThreadList } from "./thread-list.tsx";
import { useStickToBottom } from "./use-stick-to-bottom.ts";

function Request({ content: text, files }: ShownMessage) {
  const [isTeaching, setTeaching] = useState(false);
  return (
    <div class="request">
      <div class="message user">{text}</div>
      <FilesIn value={files} />
      {isTeaching && <Teach request={text} />}
      {me.value.caller.admin && !isTeaching && (
        <button type="button" class="quiet hint" onClick={() => setTeaching(true)}>
          {t("Mark the right skill")}
        </button>
      )}
    </div>
  );
}

function Messages({ conversation }: { conversation: Conversation }) {
  const { box, follows } = useStickToBottom();
  const { model } = me.value;
  const [stored, turn] = [conversation.messages.value, conversation.turn.value];
  const messages = stored && joined(stored);
  const last = messages?.at(-1);
  const lastRequest = messages?.findLastIndex(({ role }) => role === "user") ?? -1;
  const goOn = (name: string) => conversation.goOn(t("I have connected {name}. Please go on.", { name }));
  const onDecided = (message: ShownMessage, { job }: ShownCall) =>
    job && (message === last ? turn === "none" : isPlan(job)) && conversation.awaited.set(job.id);
  useEffect(() => {
    follows.current ||= turn === "sending";
  }, [turn]);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must be reachable by keyboard
    <div class="messages" role="log" aria-label={t("Conversation")} tabIndex={0} ref={box}>
      <div class="stack">
        {!model.ready && (
          <Notice tone="warn">
            <p>{t("No model is set up. Put these in .env, and restart the service.")}</p>
            <Code>{"LLM_BASE_URL=https://api.deepseek.com/v1\nLLM_API_KEY=…\nLLM_MODEL=deepseek-chat"}</Code>
          </Notice>
        )}
        {model.ready && messages?.length === 0 && (
          <Empty title={t("What should be done?")}>
            {t("The model picks from the skills that you select below, and they run on this service.")}
          </Empty>
        )}
        {messages?.map((message, index) =>
          message.role === "user" ? (
            <Request key={index} {...message} />
          ) : (
            <div key={index} class="message assistant">
              {message.content && <Markdown text={message.content} />}
              {message.calls?.map((call) => (
                <CallCard
                  key={call.id}
                  call={call}
                  isRunning={turn !== "none"}
                  onDecided={() => onDecided(message, call)}
                  onConnected={index > lastRequest && turn === "none" ? goOn : undefined}
                />
              ))}
              {(turn !== "here" || message !== last) && <AnswerNote message={message} />}
            </div>
          ),
        )}
        {turn === "here" && last?.role === "user" && <p class="muted">{t("Thinking…")}</p>}
        {turn === "elsewhere" && !conversation.ending.value && (
          <p class="muted">{t("This conversation is running in another tab or program.")}</p>
        )}
        <Notes conversation={conversation} />
        {conversation.hasPlanToCarryOut && (
          <button type="button" class="primary" onClick={() => conversation.carryOutPlan()}>
            {t("Carry out the accepted plan")}
          </button>
        )}
        {/* Beside a message that has not gone, it would be taken for a way to send that. */}
        {last &&
          isUnfinished(last) &&
          turn === "none" &&
          !conversation.awaited.id.value &&
          !conversation.draft.value && (
            <button type="button" onClick={() => conversation.goOn()}>
              {t("Continue")}
            </button>
          )}
      </div>
    </div>
  );
}

export function ChatView() {
  const { id, query } = route.value;
  const conversation = Conversation.of(id);
  // No event tells of a thread, which another tab may have gone on with.
  useEffect(() => {
    const load = () => void conversation.load();
    load();
    addEventListener("focus", load);
    return () => removeEventListener("focus", load);
  }, [conversation, isLive.value]);
  return (
    <div class={`split ${query.has("threads") ? "" : "has-detail"}`}>
      <ThreadList />
      <div class="detail chat">
        <a class="back" href={`#/chat/${id ?? ""}?threads`}>
          ← {t("Conversations")}
        </a>
        {conversation.isDeleted.value ? (
          <Empty title={t("No such conversation")}>{t("It has been deleted, or is someone else's.")}</Empty>
        ) : (
          <>
            <Messages key={conversation} conversation={conversation} />
            <Composer conversation={conversation} />
          </>
        )}
      </div>
    </div>
  );
}
