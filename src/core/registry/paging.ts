import type { Family } from "./layer.ts";
import type { View } from "./view.ts";

/**
 * One page of a view, or undefined for a cursor that we did not make. A cursor holds a name as well as a position,
 * so that a reload between two pages neither skips nor repeats a skill.
 */
export function pageOf(
  { families }: View,
  limit: number,
  cursor?: string,
): { families: Family[]; nextCursor?: string } | undefined {
  let start = 0;
  if (cursor) {
    const [, position, name] = /^(\d+) (.+)$/.exec(Buffer.from(cursor, "base64url").toString()) ?? [];
    if (!position) return undefined;
    const index = families.findIndex((family) => family.name === name);
    start = index < 0 ? Number(position) : index + 1;
  }
  const end = start + limit;
  const nextCursor =
    end < families.length ? Buffer.from(`${end - 1} ${families[end - 1]?.name}`).toString("base64url") : undefined;
  return { families: families.slice(start, end), nextCursor };
}
