import { useMutation } from "@tanstack/preact-query";
import { useId, useState } from "preact/hooks";
import { api } from "../api.ts";
import { t } from "../language.ts";
import { refresh, useSkills } from "../queries.ts";
import { Failure, Notice } from "../ui/parts.tsx";
import { matching } from "./matching.ts";

const SUGGESTIONS = 20;

/** Lets an admin say which skill a request belongs to, so that search finds it by such words from now on. */
export function Teach({ request, skill = "" }: { request: string; skill?: string }) {
  const [name, setName] = useState(skill);
  const id = useId();
  const skills = useSkills().data?.skills ?? [];
  const saving = useMutation({
    mutationFn: (chosen: string) => api("/feedback", { body: { examples: [{ request, skill: chosen }] } }),
    onSuccess: () => void refresh("skills"),
  });
  const submit = (event: Event) => {
    event.preventDefault();
    saving.mutate(name.trim());
  };
  if (saving.isSuccess)
    return <Notice tone="good">{t("Search will find {name} for such requests.", { name: saving.variables })}</Notice>;
  return (
    <form class="row" onSubmit={submit}>
      {!skill && (
        <input
          aria-label={t("The right skill")}
          placeholder={t("The right skill")}
          required
          list={id}
          value={name}
          onInput={(event) => setName(event.currentTarget.value)}
        />
      )}
      <datalist id={id}>
        {matching(skills, name)
          .slice(0, SUGGESTIONS)
          .map((each) => (
            <option key={each.name} value={each.name} />
          ))}
      </datalist>
      <button type="submit" class={skill ? "chip" : ""} disabled={saving.isPending}>
        {skill ? t("This is the right skill for “{request}”", { request }) : t("Save")}
      </button>
      <Failure error={saving.error} />
    </form>
  );
}
