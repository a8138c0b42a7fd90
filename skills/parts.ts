// A model reads 8,000 characters of a result by default. These keep a result within that, and say where to go on.

import { SkillError } from "skill-dispatcher";

const ROOM = 7000;

/** As much of a text as fits, even written as JSON. It ends at a line's end where one is near. */
export function partOf(whole: string, offset: number): { text: string; next_offset?: number } {
  if (offset > 0 && offset >= whole.length) throw new SkillError(`There are only ${whole.length} characters.`);
  let text = whole.slice(offset, offset + ROOM);
  while (JSON.stringify(text).length > ROOM) text = text.slice(0, -Math.ceil(text.length / 50));
  if (offset + text.length === whole.length) return { text };
  const lineEnd = text.lastIndexOf("\n") + 1;
  text = lineEnd > 0.8 * text.length ? text.slice(0, lineEnd) : text.replace(/[\ud800-\udbff]$/, "");
  return { text, next_offset: offset + text.length };
}

/** As many items as fit, and at least one. */
export function pageOf<Item>(all: Item[], offset: number): { items: Item[]; next_offset?: number } {
  let [end, room] = [offset, ROOM];
  for (; end < all.length; end++) {
    room -= JSON.stringify(all[end]).length + 1;
    if (room < 0 && end > offset) break;
  }
  return { items: all.slice(offset, end), next_offset: end < all.length ? end : undefined };
}

export const clip = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, "")}…` : text;
