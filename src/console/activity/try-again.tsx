import { useMutation } from "@tanstack/preact-query";
import { isObject, type Json } from "../../util/json.ts";
import { api } from "../api.ts";
import { t } from "../language.ts";
import { useSkills } from "../queries.ts";
import { goTo } from "../route.ts";
import { me } from "../session.ts";
import { draftOf } from "../skills/draft.ts";
import { recordedArgs } from "../skills/recorded-args.ts";
import { Failure } from "../ui/parts.tsx";

interface Props {
  skill: string;
  version?: string;
  caller: string;
  /** Undefined until they have been loaded. */
  args: Json | undefined;
}

/** Opens the form of that very version, with the arguments that its caller chose. */
async function openForm({ skill, version, caller, args }: Props): Promise<void> {
  const id = version ? `${skill}@${version}` : skill;
  const { bound } = await api<{ bound: string[] }>(`/skills/${encodeURIComponent(id)}?bound=true`);
  const chosen = Object.entries(isObject(args) ? args : {}).filter(([name]) => !bound.includes(name));
  const { value, hasGaps } = recordedArgs(Object.fromEntries(chosen));
  draftOf(id).fill(value, { hasGaps, bound, caller: caller === me.value.caller.name ? undefined : caller });
  goTo(`#/skills/${id}`);
}

export function TryAgain(props: Props) {
  const opening = useMutation({ mutationFn: () => openForm(props) });
  const { name, admin } = me.value.caller;
  const isOffered = useSkills().data?.skills.some((skill) => skill.name === props.skill);
  if (!isOffered || (!admin && props.caller !== name)) return null;
  return (
    <>
      <button type="button" disabled={props.args === undefined || opening.isPending} onClick={() => opening.mutate()}>
        {t("Try it again")}
      </button>
      <Failure error={opening.error} />
    </>
  );
}
