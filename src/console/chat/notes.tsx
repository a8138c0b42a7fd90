// What is said of a turn or a message that did not end well. Each note is shown only while it holds.

import { codeOf, isRefusal } from "../api.ts";
import { errorText } from "../error-text.ts";
import { type Phrase, t } from "../language.ts";
import { Failure, LoadState, Notice } from "../ui/parts.tsx";
import type { Conversation } from "./conversation.ts";
import { isEmptyAnswer, isUnfinished, jobsIn, type ShownMessage } from "./messages.ts";
import type { Unsent } from "./unsent.ts";

const CUTS: Record<string, Phrase> = {
  length: "The model reached its limit on length.",
  content_filter: "The model's provider stopped this answer.",
  incomplete: "The model's provider stopped this answer.",
};

const STOPS: Record<string, Phrase> = {
  max_steps: "Stopped at the limit on steps.",
  timeout: "Stopped at the limit on time.",
  cancelled: "Stopped.",
};

export function AnswerNote({ message }: { message: ShownMessage }) {
  if (message.isStopped) return <p class="hint">{t(CUTS[`${message.stopReason}`] ?? "This answer was cut off.")}</p>;
  return isEmptyAnswer(message) ? <p class="hint">{t("The model's answer was empty.")}</p> : null;
}

function UnsentNote({ error, isCertain }: Unsent) {
  if (!isCertain)
    return (
      <Notice tone="warn">{t("It is not known yet whether your message was taken. It is still in the box.")}</Notice>
    );
  // That the service did not answer is past, once it has shown its threads.
  const cause = error && codeOf(error) !== "OFFLINE" ? errorText(error) : "";
  return (
    <Notice
      tone={error ? "bad" : "warn"}
    >{`${t("Your message was not taken, and is still in the box.")} ${cause}`}</Notice>
  );
}

function TurnNote({ conversation }: { conversation: Conversation }) {
  const [ending, last] = [conversation.ending.value, conversation.messages.value?.at(-1)];
  const error = ending && "error" in ending ? ending.error : undefined;
  if (error && (isRefusal(error) || codeOf(error) !== "OFFLINE")) return <Failure error={error} />;
  if (!last || !isUnfinished(last)) return null;
  if (error) return <Notice>{t("The connection was lost before the answer ended.")}</Notice>;
  const stop = ending && "stopReason" in ending && STOPS[ending.stopReason];
  if (stop) return <Notice tone="warn">{t(stop)}</Notice>;
  const isExplained = jobsIn([last]).length > 0 || last.isStopped || isEmptyAnswer(last);
  if (isExplained || conversation.turn.value !== "none") return null;
  return <p class="hint">{t("This turn ended before the model had answered.")}</p>;
}

export function Notes({ conversation }: { conversation: Conversation }) {
  const unsent = conversation.unsent.value;
  const error = conversation.loadError.value;
  return (
    <>
      <TurnNote conversation={conversation} />
      {unsent?.content === conversation.draft.value && <UnsentNote {...unsent} />}
      <LoadState of={{ data: conversation.messages.value, error, refetch: () => conversation.load() }} />
    </>
  );
}
