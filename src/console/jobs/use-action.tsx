import { useState } from "preact/hooks";
import type { Job } from "../../core/call/job.ts";
import { api, codeOf, isRefusal } from "../api.ts";
import { errorText } from "../error-text.ts";
import { t } from "../language.ts";
import { me } from "../session.ts";
import { Notice } from "../ui/parts.tsx";
import { jobWith, loadJob, storeJob } from "./job-store.ts";

const PATIENCE_MS = 20_000;

export interface Acting {
  job: Job;
  isBusy: boolean;
  act(action: string, body?: object): void;
}

/** A browser sends a request again if its connection breaks, and the repeat of a decision is refused. */
function isOwnDecision(action: string, before: Job): boolean {
  const now = jobWith(before.id);
  const ofStep = now?.steps?.find(({ id }) => id === before.waitsAt?.step)?.decision;
  const decision = ofStep ?? now?.decision;
  if (!decision || decision.by !== me.value.caller.name || decision.at < before.updatedAt) return false;
  return action === (decision.approved ? "approve" : "deny");
}

/** Acts on a job, and says truthfully what became of that. */
export function useAction(job: Job, onDone?: () => void) {
  const [isBusy, setBusy] = useState(false);
  const [failed, setFailed] = useState<{ error: Error; action: string; before: Job }>();

  async function act(action: string, body?: object) {
    setBusy(true);
    setFailed(undefined);
    try {
      const options = { method: "POST", body, patienceMs: PATIENCE_MS };
      storeJob((await api<{ job: Job }>(`/jobs/${job.id}/${action}`, options)).job);
      onDone?.();
    } catch (error) {
      await loadJob(job.id).catch(() => {});
      setFailed({ error: error as Error, action, before: job });
      if (!isRefusal(error) || isOwnDecision(action, job)) onDone?.();
    }
    setBusy(false);
  }

  function notice() {
    if (!failed || isOwnDecision(failed.action, failed.before)) return null;
    const { error, action, before } = failed;
    const cause = errorText(error);
    const isRepeat = codeOf(error) === "CONFLICT" && job.updatedAt !== before.updatedAt;
    if (isRepeat && action === "cancel" && job.state === "cancelled") return null;
    // Nothing says who answered or resumed it, so it may have been the first copy of this very request.
    if (isRepeat && ["answer", "resume"].includes(action))
      return (
        <Notice tone="warn">
          {t("It had already been answered, by you or someone else. See where it stands now.")}
        </Notice>
      );
    if (isRefusal(error)) return <Notice>{t("That did not go through. {cause}", { cause })}</Notice>;
    // Once the job has moved on, it shows for itself what became of it.
    if (job.updatedAt !== before.updatedAt) return null;
    return <Notice tone="warn">{t("It is not known yet whether that went through. {cause}", { cause })}</Notice>;
  }

  return { acting: { job, isBusy, act }, notice: notice() };
}
