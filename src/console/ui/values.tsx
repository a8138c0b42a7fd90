import DOMPurify from "dompurify";
import { Marked } from "marked";
import { useMemo } from "preact/hooks";
import type { CallResult } from "../../core/call-result.ts";
import { isObject, type Json } from "../../util/json.ts";
import { Code, Notice } from "./parts.tsx";

const escaped = (text: string) => text.replace(/[&<>]/g, (char) => `&#${char.charCodeAt(0)};`);
// HTML is shown as it was written, and an image by its text, since loading one would tell another host what was said.
const marked = new Marked({
  breaks: true,
  renderer: {
    html: ({ text }) => escaped(text),
    image: ({ text }) => escaped(text),
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
  },
});

export function Markdown({ text }: { text: string }) {
  const html = useMemo(
    () => DOMPurify.sanitize(marked.parse(text, { async: false }), { USE_PROFILES: { html: true } }),
    [text],
  );
  return <div class="markdown" dangerouslySetInnerHTML={{ __html: html }} />;
}

const lineKind = (line: string) =>
  /^(@@|\+\+\+ |--- )/.test(line) ? "meta" : line[0] === "+" ? "added" : line[0] === "-" ? "removed" : "";

const Diff = ({ text }: { text: string }) => (
  <pre class="code diff">
    {text
      .trimEnd()
      .split("\n", 2000)
      .map((line, index) => (
        <span key={index} class={lineKind(line)}>
          {line || " "}
        </span>
      ))}
  </pre>
);

const isDiff = (value: Json | undefined): value is string =>
  typeof value === "string" && /^--- .*\n\+\+\+ .*\n@@ /m.test(value);

function Block({ block }: { block: Json }) {
  if (!isObject(block)) return <Code>{block}</Code>;
  const isImage = block.type === "image" && /^image\/\w+$/.test(`${block.mimeType}`);
  return isImage ? (
    <img src={`data:${block.mimeType};base64,${block.data}`} alt="Returned by the skill" />
  ) : (
    <Code>{block.text ?? block}</Code>
  );
}

export function Value({ value }: { value: Json }) {
  if (isDiff(value)) return <Diff text={value} />;
  if (!isObject(value)) return <Code>{value}</Code>;
  if (Array.isArray(value.$content))
    return (
      <>
        {value.$content.map((block, index) => (
          <Block key={index} block={block} />
        ))}
      </>
    );
  return isDiff(value.diff) ? (
    <>
      <Diff text={value.diff} />
      <Code>{{ ...value, diff: undefined }}</Code>
    </>
  ) : (
    <Code>{value}</Code>
  );
}

export const Outcome = ({ of }: { of: CallResult }) =>
  of.ok ? <Value value={of.result} /> : <Notice>{of.error.message}</Notice>;
