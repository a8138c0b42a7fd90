import { codeOf } from "../api.ts";
import { errorText } from "../error-text.ts";
import { type Phrase, t } from "../language.ts";
import { Notice } from "../ui/parts.tsx";
import { finishFailure } from "./provider.ts";

const CAUSES: Record<string, Phrase> = {
  FORBIDDEN: "That link was made for someone else. To connect your own account, begin here.",
  NOT_FOUND: "That link is too old, or has been used. Begin again.",
};

/** Says why a return from a provider connected nothing, on whichever page it has led to. */
export function FinishNotice() {
  const failure = finishFailure.value;
  if (!failure) return null;
  const known = CAUSES[`${codeOf(failure)}`];
  const dismiss = () => {
    finishFailure.value = undefined;
  };
  return (
    <Notice>
      {t("No account was connected. {cause}", { cause: known ? t(known) : errorText(failure) })}{" "}
      <button type="button" onClick={dismiss}>
        {t("Close")}
      </button>
    </Notice>
  );
}
