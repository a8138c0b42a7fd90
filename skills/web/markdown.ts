import { Readability } from "@mozilla/readability";
import { decodeBuffer } from "encoding-sniffer";
import { parseHTML } from "linkedom";
import { NodeHtmlMarkdown } from "node-html-markdown";
import type { Download } from "./download.ts";

/** Finding the main text of a larger page takes seconds, so all of it is given. */
const MAX_ELEMENTS = 20_000;
const NO_TEXT = "script, style, noscript, template, svg, iframe, [hidden]";

export interface Page {
  title?: string;
  text: string;
}

function mainText(html: string, url: URL): Page {
  // The parser needs the tags that a browser would add by itself.
  const { document } = parseHTML(
    /<body[\s>]/i.test(html) && /<html[\s>]/i.test(html) ? html : `<html><body>${html}</body></html>`,
  );
  const title = document.querySelector("title")?.textContent?.trim();
  const written = document.querySelector("base[href]")?.getAttribute("href") ?? "";
  const base = URL.canParse(written, url.href) ? new URL(written, url) : url;
  for (const element of document.querySelectorAll(NO_TEXT)) element.remove();
  for (const element of document.querySelectorAll("a[href], img[src]")) {
    const name = element.hasAttribute("href") ? "href" : "src";
    const target = element.getAttribute(name) ?? "";
    if (URL.canParse(target, base.href)) element.setAttribute(name, new URL(target, base).href);
  }
  const whole = document.body.innerHTML;
  const isSmall = document.querySelectorAll("*").length <= MAX_ELEMENTS;
  const article = isSmall ? new Readability(document, { keepClasses: true }).parse() : undefined;
  return { title, text: NodeHtmlMarkdown.translate(article?.content || whole) };
}

/** The charset is that of a byte-order mark, the header or a `<meta>`, as in a browser. */
export function pageFrom({ url, contentType, bytes }: Download): Page {
  const transportLayerEncodingLabel = /charset="?([\w-]+)/i.exec(contentType)?.[1];
  const text = decodeBuffer(bytes, { transportLayerEncodingLabel, defaultEncoding: "utf-8", maxBytes: 16_384 });
  return /html/i.test(contentType) || (!contentType && /^\s*</.test(text)) ? mainText(text, url) : { text };
}
