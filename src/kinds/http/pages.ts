import { SkillError } from "../../core/errors.ts";
import type { Inputs } from "../../templates/template.ts";
import { isTrue } from "../../templates/template.ts";
import type { TemplateCompiler } from "../../templates/template-compiler.ts";
import type { Json } from "../../util/json.ts";
import { valueAt } from "../../util/json.ts";
import type { PagesSpec } from "./spec.ts";
import { RESPONSE } from "./spec.ts";
import { MAX_REPLY_BYTES } from "./upstream.ts";

const DEFAULT_MAX_PAGES = 10;

export interface UpstreamResponse {
  status: number;
  headers: Record<string, string>;
  body: Json;
}

/** How a page's request differs from the first. */
export type Turn = { url: URL } | { param: string; value: Json; place: "query" | "body" };

export interface Page {
  response: UpstreamResponse;
  url: URL;
  /** The request's body, before it was encoded. */
  sent?: Json;
  bytes: number;
}

function nextLink({ response, url }: Page): Turn | undefined {
  const links = response.headers.link?.matchAll(/<([^>]*)>([^<]*)/g) ?? [];
  const target = [...links].find(([, , rest = ""]) => /rel=("([^"]* )?next( [^"]*)?"|next\b)/i.test(rest))?.[1];
  if (target === undefined) return undefined;
  if (URL.canParse(target, url.href) && new URL(target, url).origin === url.origin)
    return { url: new URL(target, url) };
  throw new SkillError("The upstream service has its next page at another origin, where this request may not go.");
}

/** Gives what follows the pages of one call. Its response has `{ items, more }` as its body. */
export function pager(spec: PagesSpec, templates: TemplateCompiler) {
  const { by, param = by, in: place = "query", max = DEFAULT_MAX_PAGES } = spec;
  const render = (field: "items" | "next" | "more", fallback?: Json) =>
    templates.value(spec[field] ?? fallback, `/http/pages/${field}`, RESPONSE);
  const [itemsIn, cursorIn, hasMore] = [render("items", "{{response.body}}"), render("next"), render("more", true)];
  if (by === "cursor" && !spec.next)
    templates.error("/http/pages", 'Add "next", as in "{{response.body.next_cursor}}".');

  async function turnAfter(page: Page, inputs: Inputs, count: number): Promise<Turn | undefined> {
    if (!isTrue(await hasMore(inputs))) return undefined;
    if (by === "link") return nextLink(page);
    if (by === "cursor") {
      const value = await cursorIn(inputs);
      return value === undefined || value === null || value === "" ? undefined : { param, value, place };
    }
    const current = place === "body" ? valueAt(page.sent, [param]) : page.url.searchParams.get(param);
    return count === 0 ? undefined : { param, value: Number(current ?? 1) + 1, place };
  }

  return async (fetchPage: (turn?: Turn) => Promise<Page>, inputs: Inputs): Promise<UpstreamResponse> => {
    let items: Json[] = [];
    let turn: Turn | undefined;
    for (let [pages, bytes] = [1, 0]; ; pages++) {
      const page = await fetchPage(turn);
      const withReply = { ...inputs, response: page.response };
      const found = await itemsIn(withReply);
      if (!spec.items && found !== null && !Array.isArray(found))
        throw new Error('its reply is no list. Set "items" in "pages".');
      const list = Array.isArray(found) ? found : [found ?? []].flat();
      const next = await turnAfter(page, withReply, list.length);
      if (next && JSON.stringify(next) === JSON.stringify(turn))
        throw new Error(`the upstream service gave the same page twice. Check "param" in "pages".`);
      [items, turn, bytes] = [items.concat(list), next, bytes + page.bytes];
      if (turn && pages < max && bytes < MAX_REPLY_BYTES) continue;
      const more = turn !== undefined || (spec.more !== undefined && isTrue(await hasMore(withReply)));
      return {
        ...page.response,
        body: { items, more, ...(turn && "value" in turn && { next: turn.value }) },
      };
    }
  };
}
