import type { Decision } from "../../core/call/job.ts";
import { t } from "../language.ts";
import { shortName } from "../session.ts";
import { Time } from "../ui/parts.tsx";

export function DecisionLine({ approved, by, at, reason }: Decision) {
  const who = t(approved ? "Approved by {name}" : "Denied by {name}", { name: shortName(by) });
  return (
    <span class="muted question">
      {reason ? `${who}: ${reason}` : who} · <Time at={at} />
    </span>
  );
}
