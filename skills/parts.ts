// A model sees 8,000 characters of a result by default. These page a result to fit, and return the next offset.

import { SkillError } from "skill-dispatcher";

const MAX_LENGTH = 7000;

/** As much of a text as fits, even written as JSON. It ends at a line's end where one is near. */
export function partOf(whole: string, offset: number): { text: string; next_offset?: number } {
  if (offset > 0 && offset >= whole.length) throw new SkillError(`There are only ${whole.length} characters.`);
  let text = whole.slice(offset, offset + MAX_LENGTH);
  while (JSON.stringify(text).length > MAX_LENGTH) text = text.slice(0, -Math.ceil(text.length / 50));
  if (offset + text.length === whole.length) return { text };
  const lineEnd = text.lastIndexOf("\n") + 1;
  text = lineEnd > 0.8 * text.length ? text.slice(0, lineEnd) : text.replace(/[\ud800-\udbff]$/, "");
  return { text, next_offset: offset + text.length };
}

/** As many items as fit, and at least one. */
export function pageOf<Item>(all: Item[], offset: number): { items: Item[]; next_offset?: number } {
  let [end, remaining] = [offset, MAX_LENGTH];
  for (; end < all.length; end++) {
    remaining -= JSON.stringify(all[end]).length + 1;
    if (remaining < 0 && end > offset) break;
  }
  return { items: all.slice(offset, end), next_offset: end < all.length ? end : undefined };
}

export const clip = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, "")}…` : text;
