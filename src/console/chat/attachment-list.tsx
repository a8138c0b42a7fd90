import { useRef } from "preact/hooks";
import { t } from "../language.ts";
import { RemoveButton } from "../ui/parts.tsx";
import type { Attachments } from "./attachments.ts";

export const AttachmentList = ({ attachments }: { attachments: Attachments }) => (
  <>
    {attachments.all.value.map((attachment) => (
      <div key={attachment.stop} class="row file">
        <span>{attachment.name}</span>
        {!attachment.file && !attachment.failure && <progress aria-label={t("Uploading…")} />}
        {attachment.failure && <span class="violation">{attachment.failure}</span>}
        <RemoveButton name={attachment.name} onClick={() => attachments.remove((each) => each === attachment)} />
      </div>
    ))}
  </>
);

export function AttachButton({ attachments, disabled }: { attachments: Attachments; disabled: boolean }) {
  const picker = useRef<HTMLInputElement>(null);
  function add({ currentTarget: input }: { currentTarget: HTMLInputElement }) {
    for (const file of input.files ?? []) void attachments.add(file);
    input.value = "";
  }
  return (
    <>
      <input ref={picker} type="file" multiple hidden onChange={add} />
      <button type="button" class="chip" disabled={disabled} onClick={() => picker.current?.click()}>
        {t("Attach files")}
      </button>
    </>
  );
}
