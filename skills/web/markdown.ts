import { Readability } from "@mozilla/readability";
import { decodeBuffer } from "encoding-sniffer";
import { parseHTML } from "linkedom";
import { NodeHtmlMarkdown } from "node-html-markdown";
import type { Download } from "./download.ts";

/** Finding the main text of a larger page takes seconds, so all of it is given. */
const MAX_ELEMENTS = 20_000;
const NO_TEXT = "script, style, noscript, template, svg, iframe, [hidden]";

const markdown = new NodeHtmlMarkdown(
  {},
  { sup: { prefix: "<sup>", postfix: "</sup>" }, sub: { prefix: "<sub>", postfix: "</sub>" } },
);
markdown.tableCellTranslators.set("sup", markdown.translators.get("sup"));
markdown.tableCellTranslators.set("sub", markdown.translators.get("sub"));

export interface Page {
  title?: string;
  text: string;
  /** How many characters of the page are not in the text. */
  leftOut?: number;
}

type Document = ReturnType<typeof parseHTML>["document"];

/** The parser needs the opening tags that a browser would add by itself, and a browser reads on past the closing ones. */
function parse(html: string): Document {
  const unclosed = html.replace(/<\/(body|html)\s*>/gi, "");
  return parseHTML(/<body[\s>]/i.test(html) && /<html[\s>]/i.test(html) ? unclosed : `<html><body>${unclosed}`)
    .document;
}

function resolveLinks(document: Document, url: URL): void {
  const targetsOf = (selector: string) =>
    [...document.querySelectorAll(selector)].flatMap((element) =>
      [...element.attributes]
        .filter(({ name }) => /^(href|src)$/i.test(name))
        .map(({ name, value }) => ({ element, name, value })),
    );
  const written = targetsOf("base")[0]?.value ?? "";
  const base = URL.canParse(written, url.href) ? new URL(written, url) : url;
  for (const { element, name, value } of targetsOf("a, img")) {
    element.removeAttribute(name);
    element.setAttribute(name.toLowerCase(), URL.canParse(value, base.href) ? new URL(value, base).href : value);
  }
}

/** Prefers the page's own <main> element to Readability's guess. */
function mainHtml(document: Document): string | null | undefined {
  const marked = document.querySelector("main, [role=main]");
  if (marked?.textContent?.trim()) return marked.innerHTML;
  if (document.querySelectorAll("*").length > MAX_ELEMENTS) return undefined;
  return new Readability(document, { keepClasses: true }).parse()?.content;
}

function fromHtml(html: string, url: URL, isWhole: boolean): Page {
  const document = parse(html);
  const title = document.querySelector("title")?.textContent?.trim();
  for (const element of document.querySelectorAll(NO_TEXT)) element.remove();
  resolveLinks(document, url);
  const whole = markdown.translate(document.body.innerHTML);
  const main = isWhole ? undefined : mainHtml(document);
  const text = main ? markdown.translate(main) : whole;
  return { title, text, leftOut: whole.length - text.length };
}

/** The charset is that of a byte-order mark, the header or a `<meta>`, as in a browser. */
export function pageFrom({ url, contentType, bytes }: Download, isWhole: boolean): Page {
  const transportLayerEncodingLabel = /charset="?([\w-]+)/i.exec(contentType)?.[1];
  const text = decodeBuffer(bytes, { transportLayerEncodingLabel, defaultEncoding: "utf-8", maxBytes: 16_384 });
  const isHtml = /html/i.test(contentType) || (!contentType && /^\s*</.test(text));
  return isHtml ? fromHtml(text, url, isWhole) : { text };
}
