import DOMPurify from "dompurify";
import { Marked } from "marked";
import cjkFriendly from "marked-cjk-friendly";
import { useMemo } from "preact/hooks";

const escaped = (text: string) => text.replace(/[&<>]/g, (char) => `&#${char.charCodeAt(0)};`);

// HTML is shown as it was written, and an image by its text, since loading one would tell another host what was said.
const marked = new Marked(cjkFriendly(), {
  breaks: true,
  renderer: {
    html: ({ text }) => escaped(text),
    image: ({ text }) => escaped(text),
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
  },
  tokenizer: {
    // One tilde is a range, as in 3~5. False leaves the text to Marked's own rule.
    del: (source) => (source.startsWith("~~") ? false : undefined),
  },
});

// Following a link in this tab would end the turn.
DOMPurify.addHook("afterSanitizeAttributes", (node) => {
  if (node instanceof HTMLAnchorElement && node.href) Object.assign(node, { target: "_blank", rel: "noreferrer" });
});

export function Markdown({ text }: { text: string }) {
  const html = useMemo(
    () => DOMPurify.sanitize(marked.parse(text, { async: false }), { USE_PROFILES: { html: true } }),
    [text],
  );
  return <div class="markdown" dangerouslySetInnerHTML={{ __html: html }} />;
}
