import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { type FileInfo, isFileId, isFileReference } from "../../core/values/file.ts";
import type { Json } from "../../util/json.ts";
import { errorText } from "../error-text.ts";
import { language, t } from "../language.ts";
import { useApi } from "../queries.ts";
import { download, referencePath } from "./transfer.ts";

const MAX_SHOWN = 50;
const UNITS = ["B", "kB", "MB", "GB"];

function sizeText(bytes: number): string {
  const power = Math.min(UNITS.length - 1, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${(bytes / 1000 ** power).toLocaleString(language.value, { maximumFractionDigits: 1 })} ${UNITS[power]}`;
}

/** A file's name and size as the service has them, whatever a result says beside its id. */
export function FileChip({ id, children }: { id: string; children?: ComponentChildren }) {
  const { data, error } = useApi<{ file: FileInfo }>(referencePath(id));
  const [failure, setFailure] = useState<Error>();
  const save = () => download(id).then(() => setFailure(undefined), setFailure);
  return (
    <div class="row file">
      {data && (
        <>
          <span>{data.file.name}</span>
          <span class="muted">{sizeText(data.file.size)}</span>
          <button type="button" aria-label={t("Download {name}", { name: data.file.name })} onClick={save}>
            {t("Download")}
          </button>
        </>
      )}
      {!data && !error && <span class="muted">{t("Loading…")}</span>}
      {(failure ?? error) && <span class="violation">{errorText((failure ?? error) as Error)}</span>}
      {children}
    </div>
  );
}

function idsIn(value: Json | undefined): string[] {
  if (isFileId(value)) return [value];
  if (isFileReference(value)) return [value.fileId];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(idsIn) : [];
}

/** The files that a value names. */
export function FilesIn({ value }: { value: Json | undefined }) {
  const ids = [...new Set(idsIn(value))];
  return (
    <>
      {ids.slice(0, MAX_SHOWN).map((id) => (
        <FileChip key={id} id={id} />
      ))}
      {ids.length > MAX_SHOWN && <p class="hint">{t("{count} more files", { count: ids.length - MAX_SHOWN })}</p>}
    </>
  );
}
