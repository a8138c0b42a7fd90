import { signal } from "@preact/signals";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { isFileId } from "../../core/values/file.ts";
import { errorText } from "../error-text.ts";
import type { ControlProps } from "../form/control-props.ts";
import { t } from "../language.ts";
import { RemoveButton } from "../ui/parts.tsx";
import { FileChip } from "./file-chip.tsx";
import { upload } from "./transfer.ts";

/** The uploads that are running or have failed. A form is not sent meanwhile, or it would go without its file. */
export const pendingFiles = signal(0);

export function FileControl({ name, value, isItem, attributes, onChange }: ControlProps) {
  const [running, setRunning] = useState<AbortController>();
  const [failure, setFailure] = useState("");
  // Other fields may have been edited by the time that the upload ends.
  const latest = useRef(onChange);
  latest.current = onChange;
  useEffect(() => () => running?.abort(), [running]);
  const isPending = running !== undefined || failure !== "";
  useLayoutEffect(() => {
    if (!isPending) return;
    pendingFiles.value++;
    return () => void pendingFiles.value--;
  }, [isPending]);
  const clear = () => onChange(isItem ? "" : undefined);

  async function choose({ currentTarget: input }: { currentTarget: HTMLInputElement }) {
    const [file] = input.files ?? [];
    if (!file) return;
    const controller = new AbortController();
    clear();
    setRunning(controller);
    setFailure("");
    try {
      const { fileId } = await upload(file, controller.signal);
      latest.current(fileId);
    } catch (error) {
      if (!controller.signal.aborted) setFailure(errorText(error as Error));
    }
    input.value = "";
    setRunning(undefined);
  }

  const remove = <RemoveButton name={name} onClick={clear} />;
  return (
    <>
      <input {...attributes} type="file" hidden={isFileId(value)} disabled={running !== undefined} onChange={choose} />
      {running && (
        <div class="row">
          <progress aria-label={t("Uploading…")} />
          <button type="button" class="quiet" onClick={() => running.abort()}>
            {t("Stop")}
          </button>
        </div>
      )}
      {failure && (
        <div class="row">
          <span class="violation">{failure}</span>
          <button type="button" class="quiet" onClick={() => setFailure("")}>
            {t("Leave it out")}
          </button>
        </div>
      )}
      {isFileId(value) && <FileChip id={value}>{!isItem && remove}</FileChip>}
      {!isFileId(value) && typeof value === "string" && value !== "" && (
        <div class="row">
          <code class="summary grow">{value}</code>
          {!isItem && remove}
        </div>
      )}
    </>
  );
}
