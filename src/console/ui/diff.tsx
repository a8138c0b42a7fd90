import { useState } from "preact/hooks";
import type { Json } from "../../util/json.ts";
import { t } from "../language.ts";
import { ShowAll } from "./parts.tsx";

const SHOWN_LINES = 500;
const HUNK = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/;
const KINDS: Record<string, string> = { "+": "added", "-": "removed" };

export const isDiff = (value: Json | undefined): value is string =>
  typeof value === "string" && /^--- .*\n\+\+\+ .*\n@@ /m.test(value);

/** A removed SQL comment looks like a file's header, so it goes by how many lines each hunk says that it has. */
function kindsOf(lines: string[]): string[] {
  let [old, now] = [0, 0];
  return lines.map((line) => {
    const hunk = HUNK.exec(line);
    if (hunk) [old, now] = [Number(hunk[1] ?? 1), Number(hunk[2] ?? 1)];
    if (hunk || (old <= 0 && now <= 0 && /^(@@|\+\+\+ |--- )/.test(line))) return "meta";
    if (!/^[+\\]/.test(line)) old--;
    if (!/^[-\\]/.test(line)) now--;
    return KINDS[line.charAt(0)] ?? "";
  });
}

export function Diff({ text }: { text: string }) {
  const [isWhole, setWhole] = useState(false);
  const lines = text.trimEnd().split("\n");
  const hidden = isWhole ? 0 : lines.length - SHOWN_LINES;
  const shown = lines.slice(0, hidden > 0 ? SHOWN_LINES : undefined);
  return (
    <>
      <pre class="code diff">
        {kindsOf(shown).map((kind, index) => (
          <span key={index} class={kind}>
            {shown[index] || " "}
          </span>
        ))}
      </pre>
      {hidden > 0 && <ShowAll note={t("{count} more lines", { count: hidden })} onClick={() => setWhole(true)} />}
    </>
  );
}
