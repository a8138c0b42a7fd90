import { useState } from "preact/hooks";
import type { Problem } from "../../manifest/problem.ts";
import { t } from "../language.ts";
import { Notice } from "../ui/parts.tsx";

const SHOWN = 3;

/** Errors come first, so that no number of warnings can hide one. */
export function Problems({ problems }: { problems: Problem[] }) {
  const [isOpen, setOpen] = useState(false);
  const errors = problems.filter(({ severity }) => severity === "error");
  const all = [...errors, ...problems.filter((problem) => !errors.includes(problem))];
  if (all.length === 0) return null;
  return (
    <Notice tone={errors.length > 0 ? "bad" : "warn"}>
      {all.slice(0, isOpen ? undefined : SHOWN).map(({ file, line, column, message }, index) => (
        <p key={index}>
          <code>{`${file}:${line}:${column}`}</code> {message}
        </p>
      ))}
      {all.length > SHOWN && (
        <button type="button" class="chip" onClick={() => setOpen(!isOpen)}>
          {isOpen ? t("Show fewer") : t("Show more of {count}", { count: all.length })}
        </button>
      )}
    </Notice>
  );
}
