import { LRUCache } from "lru-cache";
import { type SkillContext, SkillError } from "skill-dispatcher";
import { clip, partOf } from "../parts.ts";
import { download } from "./download.ts";
import { type Page, pageFrom } from "./markdown.ts";
import type { WebFetchArgs } from "./types.generated.ts";

/** Caches pages, so that reads at later offsets see the same version. */
const pages = new LRUCache<string, Page & { url: string }>({
  ttl: 10 * 60_000,
  maxSize: 20_000_000,
  sizeCalculation: ({ text }) => text.length + 10_000,
});

function noteOn({ text, leftOut = 0 }: Page): string | undefined {
  if (leftOut > 0) return `This is the main text. Pass whole: true for the other ${leftOut} characters too.`;
  return text.trim() ? undefined : "The page has no text. It may need scripts, which are not run.";
}

export async function web_fetch(
  { url: written, offset, whole }: WebFetchArgs,
  ctx: SkillContext<{ allowHosts?: string[] } | undefined>,
) {
  if (!URL.canParse(written))
    throw new SkillError("This is no address. Give a whole one, as in https://example.com/page.");
  const allowed = [ctx.config?.allowHosts ?? []].flat();
  const key = JSON.stringify([ctx.caller.name, allowed, written, whole]);
  let page = offset > 0 ? pages.get(key) : undefined;
  if (!page) {
    const downloaded = await download(new URL(written), allowed, ctx.signal);
    page = { url: downloaded.url.href, ...pageFrom(downloaded, whole) };
    pages.set(key, page);
  }
  const { url, title, text } = page;
  const note = noteOn(page);
  return { url: clip(url, 500), title: title && clip(title, 200), length: text.length, note, ...partOf(text, offset) };
}
